// Lost J by cause, scores by object size, and scores over training.

function drawCauses({ board }) {
  const { models, causes } = board;
  byId("losses").hidden = !causes.length;
  if (!causes.length) return;
  const parts = models.flatMap((model, at) => causes.map((cause) => ({ at, cause, lost: model.lost[cause] })));
  const total = (model) => d3.sum(Object.values(model.lost)), widest = d3.max(models, total);
  const stacked = { x: "lost", y: "at", z: "cause" };
  const inside = (part) => (part.lost > widest / 14 ? number("J", part.lost) : "");
  const isDark = (part) => d3.lab(CAUSE_COLOURS[part.cause]).l < 60;
  fill("causes", causeLegend(causes), Plot.plot({
    width: byId("causes").clientWidth,
    height: 44 + 24 * models.length,
    marginLeft: marginFor(models.map((model) => model.label)),
    marginRight: 40,
    marginTop: 8,
    marginBottom: 36,
    x: { label: "points of J lost", labelAnchor: "center", labelArrow: false, tickFormat: tick("J"), grid: true,
      domain: [0, widest || 1] },
    y: { type: "band", label: null, tickSize: 0, tickFormat: (at) => shortened(models[at].label), padding: 0.22 },
    color: { type: "identity" },
    marks: [
      Plot.barX(parts, { ...stacked, fill: (part) => CAUSE_COLOURS[part.cause],
        title: (part) => `${words(part.cause)}: ${number("J", part.lost)}` }),
      Plot.text(parts, Plot.stackX({ ...stacked, text: inside, fontSize: 11, fill: (part) => (isDark(part) ? "white" : "black") })),
      Plot.text(models, { x: total, y: (_, at) => at, text: (model) => number("J", total(model)), dx: 6, textAnchor: "start", fontWeight: 700 }),
    ],
  }));
  fill("cause-notes", causes.flatMap((cause) => [element("b", {}, words(cause)), `: ${report.causes[cause]}. `]));
}

function drawSizes({ board, model }) {
  const { models, score } = board;
  const sizes = Object.keys(report.sizes).filter((size) => models.some((one) => size in one.sizes));
  if (!sizes.length) return ["sizes", "size-notes"].forEach((id) => fill(id));
  const largest = d3.max(models, (one) => d3.max(sizes, (size) => Math.abs(less(one.sizes[size], one.value))));
  const rows = models.map((one) => row(
    [nameCell(one.label), ...sizes.map((size) => heatCell(board, score, one.sizes[size], one.value, largest))],
    one === model, () => choose({ model: one })));
  fill("sizes", table([heading(score, "text"), ...sizes.map((size) => heading(size))], rows));
  fill("size-notes", sizes.flatMap((size) => [element("b", {}, size), `: ${report.sizes[size]}. `]));
}

function drawSteps({ board }) {
  const colours = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3b3f8f", "#222222"];
  const colourOf = (series) => colours[series % colours.length];
  const points = board.series
    .flatMap(([, steps], series) => steps.map(([name, step]) => ({ series, step, model: board.models.find((one) => one.name === name) })))
    .filter((point) => point.model.value != null)
    .sort((a, b) => a.step - b.step);
  byId("steps").hidden = !points.length;
  if (!points.length) return;
  const colour = (point) => colourOf(point.series), end = (at) => (point) => point.model.interval?.[at];
  const line = { x: "step", y: (point) => point.model.value, z: "series" };
  fill("step-chart", legend(board.series.map(([title], series) => [title, colourOf(series)])), Plot.plot({
    width: byId("step-chart").clientWidth,
    height: 280,
    marginTop: 30,
    marginBottom: 38,
    x: { label: "step", inset: 10, labelArrow: false },
    y: { label: `${board.score}, with its 95% interval`, grid: true, nice: true, labelArrow: false, tickFormat: tick(board.score) },
    color: { type: "identity" },
    marks: [
      Plot.areaY(points, { x: "step", y1: end(0), y2: end(1), z: "series", fill: colour, fillOpacity: 0.1 }),
      Plot.line(points, { ...line, stroke: colour, strokeWidth: 2 }),
      Plot.dot(points, { ...line, fill: colour, r: 4, tip: true,
        title: ({ model }) => `${model.label}: ${number(board.score, model.value)}` }),
    ],
  }));
}
