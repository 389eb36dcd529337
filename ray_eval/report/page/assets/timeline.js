// One track over time. Every point opens its frame, by a click or by the arrow keys and Enter.

const ABSENT = "#dde1e9";

function drawTimeline(view, track) {
  const { board, model, baseline } = view, own = track == null ? [] : pointsOf(view, model, track);
  if (!own.length) return fill("timeline");
  const base = model === baseline ? [] : pointsOf(view, baseline, track), name = trackName(keyOf(view, model, track));
  const scores = Object.keys(model.means), readout = element("p", { class: "note", "aria-live": "polite" });
  const entries = [[model.short, BLUE], base.length && [`${baseline.short} (dashed)`, GREY], ["object absent", ABSENT]]
    .filter(Boolean);
  const isPooled = own.some((point) => point.last > point.first);
  const exhibit = (score) => {
    const chart = curveChart(view, track, score, own, base, widthIn("timeline", scores.length));
    addCursor(chart, view, track, score, (place) => (readout.textContent = frameWords(view, track, place, own, base)));
    return chartExhibit(`${score} of ${name}${board.texts[track] && ` “${board.texts[track]}”`}`, chart, entries);
  };
  readout.append("Click any point to open its frame. ", report.isServed ? "" : "A ring marks a picture in this file.");
  fill("timeline",
    element("h3", {}, `${name} over time${isPooled ? ", with neighbouring frames averaged" : ""}`),
    wordsOf(board, track), legend(entries), element("div", { class: "charts" }, scores.map(exhibit)), readout);
}

const pointAt = (points, place) => points.find(({ first, last }) => first <= place && place <= last);

/** The places of the frames whose pictures are in the file. A server has them all, so none is marked. */
function ringedPlaces(view, track) {
  const held = report.isServed ? [] : [...picturesOf(view, view.model, track).keys()];
  return held.map((frame) => framesOf(view.board, track).indexOf(frame));
}

function curveChart(view, track, score, own, base, width) {
  const frames = framesOf(view.board, track), middle = (point) => (point.first + point.last) / 2;
  const held = ringedPlaces(view, track);
  const ticks = Math.max(2, Math.min(6, Math.floor(width / (textWidth(frames.at(-1)) + 50))));
  return plot({
    width, height: 210, marginTop: 26, marginRight: 26,
    x: { label: null, domain: [-0.5, frames.length - 0.5], tickFormat: (at) => frames[at],
      ticks: d3.ticks(0, frames.length - 1, ticks).filter(Number.isInteger) },
    y: { label: score, labelArrow: false, domain: [0, 1], grid: true, ticks: 5, tickFormat: tick(score) },
    opacity: { type: "identity" },
    marks: [
      Plot.rect(own.filter((point) => point.absent > 0), {
        x1: (point) => point.first - 0.5, x2: (point) => point.last + 0.5, y1: 0, y2: 1, fill: ABSENT,
        fillOpacity: (point) => point.absent, ariaDescription: "absences", shapeRendering: "crispEdges",
      }),
      Plot.line(base, { x: middle, y: score, stroke: GREY, strokeDasharray: "4 3" }),
      Plot.line(own, { x: middle, y: score, stroke: BLUE, strokeWidth: 2, marker: own.length < 12 ? "dot" : null }),
      Plot.dot(held, { x: (at) => at, y: (at) => pointAt(own, at)[score], r: 3.5, stroke: BLUE, fill: "white" }),
    ],
  });
}

function frameWords({ board, model, baseline }, track, place, own, base) {
  const scoresOf = (one, points) => {
    const point = pointAt(points, place), shown = (score) => `${score} ${tick(score)(point[score])}`;
    return point && `${one.short}: ${Object.keys(one.means).map(shown).join(", ")}`;
  };
  return [`frame ${framesOf(board, track)[place]}`, scoresOf(model, own), scoresOf(baseline, base)].filter(Boolean).join(" · ");
}

/** A line that follows the pointer and the arrow keys. `onMove` is told the place of its frame. */
function addCursor(chart, view, track, score, onMove) {
  const frames = framesOf(view.board, track), [x, y] = [chart.scale("x"), chart.scale("y")];
  const held = ringedPlaces(view, track);
  const line = d3.select(chart).append("line").attr("class", "cursor").attr("y1", y.range[0]).attr("y2", y.range[1]);
  let place = frames.indexOf(worstFrameOf(view, view.model, track));
  const moveTo = (wanted) => {
    place = Math.max(0, Math.min(frames.length - 1, Math.round(wanted)));
    line.attr("x1", x.apply(place)).attr("x2", x.apply(place));
    onMove(place);
  };
  // In a long track, a ring is wider than its frame.
  const follow = (event) => {
    const [left] = d3.pointer(event, chart), ring = d3.least(held, (at) => Math.abs(x.apply(at) - left));
    moveTo(ring != null && Math.abs(x.apply(ring) - left) < 3 ? ring : x.invert(left));
  };
  const open = () => choose({ track, frame: frames[place] });
  const onKey = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (event.altKey || event.metaKey) return;
    if (step) moveTo(place + step);
    else if (event.key === "Enter" || event.key === " ") open();
    else return;
    event.preventDefault();
  };
  d3.select(chart).classed("curve", true).attr("tabindex", 0).attr("role", "button").attr("data-key", `curve ${score}`)
    .on("pointermove", follow).on("focus", () => moveTo(place)).on("keydown", onKey)
    .on("click", (event) => {
      follow(event);
      open();
    });
}
