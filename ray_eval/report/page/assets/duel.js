// One model against the baseline, video by video. Each video's score is the benchmark's own, as `compare` has it.

const MOST_LOSSES = 20, MOST_GAINS = 8;

/** How each video moved, worst first, with the cause that changed most in that direction. */
function movesOf({ board, subset, score, model, baseline }) {
  const [own, base] = [model, baseline].map((one) => partsOf(subset, score, one).videos);
  return subset.videos.map((video, at) => {
    const difference = less(own.values[at], base.values[at]), gain = signOf(score) * difference;
    const blame = board.causes.map((cause) => -Math.sign(gain) * (own.causes[cause][at] - base.causes[cause][at]));
    const cause = d3.sum(blame) > 0 ? board.causes[d3.maxIndex(blame)] : "other";
    return { video, value: own.values[at], baseline: base.values[at], difference, gain, cause };
  }).filter((move) => move.difference != null).sort((a, b) => a.gain - b.gain);
}

/** The words of a video's tracks, as far as they go into a tooltip. */
function wordsOfVideo({ board, subset }, video) {
  const texts = subset.tracks.filter((at) => board.tracks[at][0] === video).map((at) => board.texts[at]);
  return [...new Set(texts.filter(Boolean))].slice(0, 4).map((text) => `\n“${text}”`).join("");
}

function drawDuel(view) {
  const { board, subset, model, baseline, score } = view;
  byId("duel").hidden = board.models.length < 2;
  ["duel-chart", "duel-note"].forEach((id) => fill(id));
  if (model === baseline) return fill("duel-summary", "Choose two different models above.");
  if (!subset.studies[score]) return fill("duel-summary", noStudyNote(view));
  const moves = movesOf(view), losses = moves.filter((one) => one.gain < 0), gains = moves.filter((one) => one.gain > 0);
  const shown = [...losses.slice(0, MOST_LOSSES), ...gains.slice(-MOST_GAINS)];
  const which = board.tracks.length < board.allTracks ? "the hardest " : "";
  fill("duel-summary", "In ", score, ", ", bold(model.short), " is worse than ", bold(baseline.short),
    ` on ${losses.length} of ${which}${counted(moves.length, board.unit)}, and better on ${gains.length}.`,
    shown.length < losses.length + gains.length && " These moved most.");
  if (!shown.length) return;
  const entries = causeEntries([...new Set(shown.map((move) => move.cause))]);
  fill("duel-chart", chartExhibit(`${model.short} against ${baseline.short}`, duelChart(view, shown), entries));
  fill("duel-note", `A bar is the difference in one ${board.unit}'s own ${score}. Click it to see the tracks. `,
    board.causes.length > 0 && "Its colour is the cause of lost J that moved most; grey if J did not move that way.");
}

function duelChart(view, moves) {
  const { board, score, baseline } = view, width = widthIn("duel-chart"), isNarrow = width < 640;
  const blamed = (move) => (move.gain > 0 && move.cause !== "other" ? "baseline: " : "") + words(move.cause);
  const whole = (move) => signed(score, move.difference) + (board.causes.length ? ` ${blamed(move)}` : "");
  const label = isNarrow ? (move) => signed(score, move.difference) : whole;
  const toward = (side) => moves.filter((move) => side * move.difference > 0);
  const room = (side) => (toward(side).length ? marginFor(toward(side).map(label)) : 0);
  const labels = (side) => Plot.text(toward(side),
    { x: "difference", y: "video", text: label, dx: 6 * side, textAnchor: side < 0 ? "end" : "start" });
  const videos = moves.map((move) => move.video), names = labelsFor(videos, isNarrow ? 16 : 36);
  const chart = plot({
    width, height: 44 + 21 * moves.length, marginLeft: marginFor([...names.values()]), marginBottom: 38, marginTop: 6,
    x: { label: `difference in ${score}${isNarrow ? "" : ` from ${baseline.short}`}`, labelAnchor: "center",
      labelArrow: false, grid: true, tickFormat: tick(score), insetLeft: room(-1), insetRight: room(1),
      domain: d3.extent([0, ...moves.map((move) => move.difference)]) },
    y: { type: "band", label: null, tickSize: 0, domain: videos, tickFormat: (video) => names.get(video), padding: 0.25 },
    marks: [
      Plot.barX(moves, { x: "difference", y: "video", fill: (move) => CAUSE_COLOURS[move.cause], rx: 2 }),
      Plot.ruleX([0]), labels(-1), labels(1),
      Plot.cell(moves, { y: "video", fill: "black", fillOpacity: 0, className: "acts" }), // the whole line takes clicks
    ],
  });
  const about = (move) => `${move.video}: ${number(score, move.value)} against ${number(score, move.baseline)}, ` +
    whole(move) + wordsOfVideo(view, move.video);
  return makeButtons(chart, moves, about, (move) => showTracks({ only: `video:${move.video}`, sort: worstFirst("gap", score) }));
}
