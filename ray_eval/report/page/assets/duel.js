// One model against the baseline, video by video.

const MOST_LOSSES = 20, MOST_GAINS = 8;

/** How a video moved, with the cause that changed most in that direction among its tracks. */
function moveOf({ board, model, baseline }, video, tracks) {
  const own = tracksOf(model), base = tracksOf(baseline);
  const change = (ours, theirs) => d3.mean(tracks, (track) => less(ours[track], theirs[track]));
  const difference = less(own.videoValues[video], base.videoValues[video]), gain = signOf(board) * difference;
  const blame = board.causes.map((cause) => -Math.sign(gain) * change(own.causes[cause], base.causes[cause]));
  return { difference, gain, cause: d3.sum(blame) > 0 ? board.causes[d3.maxIndex(blame)] : "other" };
}

function drawDuel(view) {
  const { board, model, baseline } = view, { score } = board;
  byId("duel").hidden = board.models.length < 2;
  if (model === baseline) {
    fill("duel-summary", "Choose two different models above.");
    return fill("duel-chart");
  }
  const moves = d3.groups(d3.range(board.tracks.length), (track) => board.tracks[track][0])
    .map(([video, tracks], at) => ({ video, ...moveOf(view, at, tracks) }))
    .filter((move) => move.difference != null)
    .sort((a, b) => a.gain - b.gain);
  const losses = moves.filter((move) => move.gain < 0), gains = moves.filter((move) => move.gain > 0);
  const shown = [...losses.slice(0, MOST_LOSSES), ...gains.slice(-MOST_GAINS)];
  const which = board.tracks.length < board.allTracks ? "the hardest " : "";
  fill("duel-summary", element("b", {}, model.label), " is worse than ", element("b", {}, baseline.label),
    ` on ${losses.length} of ${which}${moves.length} videos, and better on ${gains.length}.`,
    shown.length < losses.length + gains.length && " These moved most.");
  if (!shown.length) return fill("duel-chart");
  const blamed = (move) => (move.gain > 0 && move.cause !== "other" ? "baseline: " : "") + words(move.cause);
  const label = (move) => signed(score, move.difference) + (board.causes.length ? `  ${blamed(move)}` : "");
  const [low, high] = d3.extent([0, ...shown.map((move) => move.difference)]);
  const labels = (side) => Plot.text(shown.filter((move) => side * move.difference > 0),
    { x: "difference", y: "video", text: label, dx: 6 * side, textAnchor: side < 0 ? "end" : "start" });
  const chart = Plot.plot({
    width: byId("duel-chart").clientWidth,
    height: 44 + 21 * shown.length,
    marginLeft: marginFor(shown.map((move) => move.video)),
    marginBottom: 38,
    marginTop: 6,
    x: { label: `difference in ${score} from ${shortened(baseline.name)}`, labelAnchor: "center", labelArrow: false, grid: true,
      tickFormat: tick(score), domain: [low, high], insetLeft: low < 0 ? 190 : 0, insetRight: high > 0 ? 190 : 0 },
    y: { label: null, tickSize: 0, domain: shown.map((move) => move.video), tickFormat: shortened, padding: 0.25 },
    color: { type: "identity" },
    marks: [
      Plot.barX(shown, { x: "difference", y: "video", fill: (move) => CAUSE_COLOURS[move.cause], title: "video", rx: 2 }),
      Plot.ruleX([0]), labels(-1), labels(1),
    ],
  });
  d3.select(chart).selectAll("[aria-label=bar] rect").on("click", (_, at) => showTracks(`${shown[at].video}/`));
  fill("duel-chart", chart);
}
