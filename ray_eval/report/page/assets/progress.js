// Scores along a sequence: the steps of training, and the stages of a benchmark that refines its masks.

const SERIES_COLOURS = [BLUE, ORANGE, SLATE, "#56b4e9", "#7b61c9", "#8c564b", GREY, "#111111"];

const scoreAxis = (score, label = score) => ({ label, grid: true, nice: true, labelArrow: false, tickFormat: tick(score) });

function drawSteps({ board, subset, score }) {
  const colourOf = (series) => SERIES_COLOURS[series % SERIES_COLOURS.length];
  const pointOf = (series) => ([name, step]) => {
    const model = board.models.find((one) => one.name === name);
    const [low, high] = subset.studies[score]?.intervals[model.at] ?? [];
    return { series, step, model, value: valueOf(subset, model, score), low, high, colour: colourOf(series) };
  };
  const points = board.series.flatMap(([, steps], series) => steps.map(pointOf(series)))
    .filter((point) => point.value != null).sort((a, b) => a.step - b.step);
  byId("steps").hidden = !points.length;
  if (!points.length) return;
  const line = { x: "step", y: "value", z: "series" };
  const chart = plot({
    width: widthIn("step-chart"), height: 280, marginTop: 30, marginBottom: 38,
    x: { label: "step", inset: 10, labelArrow: false },
    y: scoreAxis(score, subset.studies[score] ? `${score}, with its 95% interval` : score),
    marks: [
      Plot.areaY(points, { x: "step", y1: "low", y2: "high", z: "series", fill: "colour", fillOpacity: 0.1 }),
      Plot.line(points, { ...line, stroke: "colour", strokeWidth: 2 }),
      Plot.dot(points, { ...line, fill: "colour", r: 4.5, className: "acts" }),
    ],
  });
  makeButtons(chart, points, ({ model, value }) => `${model.label}: ${number(score, value)}`, ({ model }) => showTracks({ model }));
  const entries = board.series.map(([title], series) => [title, colourOf(series)]);
  fill("step-chart", legend(entries), chartExhibit(`${score} over training`, chart, entries));
}

function drawStages({ board, model, baseline }) {
  byId("stages").hidden = !board.stages;
  if (!board.stages) return;
  const { noun, subsets, score, cost } = board.stages, others = board.models.filter((one) => ![model, baseline].includes(one));
  const colourOf = (one) => (one === model ? BLUE : one === baseline ? SLATE : "#c9cfda");
  const pointOf = (one, name) => {
    const subset = board.subsets.find((own) => own.name === name), stage = subsets.indexOf(name) + 1;
    const [value, spent] = [score, cost].map((own) => subset && valueOf(subset, one, own));
    return { model: one, subset, stage, value, spent, colour: colourOf(one), line: one.at };
  };
  const points = d3.cross(new Set([...others, baseline, model]), subsets, pointOf).filter((point) => point.value != null);
  const timed = points.filter((point) => point.spent != null);
  const entries = [...new Set([model, baseline])].map((one) => [one.short, colourOf(one)]);
  if (others.length) entries.push(["other models", colourOf(others[0])]);
  const about = (point) => `${point.model.label}, ${noun} ${point.stage}: ${number(score, point.value)} ${score}` +
    (point.spent == null ? "" : ` after ${number(cost, point.spent)} ${cost}`);
  const exhibit = (data, x, axis) => {
    const chart = plot({
      width: widthIn("stage-charts", timed.length ? 2 : 1), height: 260, marginTop: 30, marginBottom: 38,
      x: { inset: 10, labelArrow: false, ...axis }, y: scoreAxis(score),
      marks: [
        Plot.line(data, { x, y: "value", z: "line", stroke: "colour", strokeWidth: 2 }),
        Plot.dot(data, { x, y: "value", fill: "colour", r: 4.5, className: "acts" }),
      ],
    });
    makeButtons(chart, data, about, (point) => showTracks({ model: point.model, subset: point.subset, score }));
    return chartExhibit(`${score} against ${axis.label}`, chart, entries);
  };
  const untimed = board.models.filter((one) => !timed.some((point) => point.model === one));
  fill("stages-title", `Over ${noun}s and time`);
  fill("stage-legend", legend(entries));
  fill("stage-charts",
    exhibit(points, "stage", { label: noun, ticks: d3.range(1, subsets.length + 1), tickFormat: "d" }),
    timed.length > 0 && exhibit(timed, "spent", { label: cost, zero: true }));
  fill("stage-note", `Click a point to see the tracks as they stood after that ${noun}. `,
    untimed.length > 0 && `There are no ${cost} for ${untimed.map((one) => one.short).join(", ")}.`);
}
