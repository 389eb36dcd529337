// Lost J by cause, and scores by object size.

function drawCauses(view) {
  const { board, subset } = view, { causes } = board;
  byId("losses").hidden = !causes.length || !subset.losses;
  if (byId("losses").hidden) return;
  const models = standings(view).map(({ model }) => model), lostOf = (model) => subset.losses[model.at].lost;
  const parts = models.flatMap((model, y) => causes.map((cause) => ({ model, y, cause, lost: lostOf(model)[cause] })))
    .filter((part) => part.lost > 0);
  const total = (model) => d3.sum(Object.values(lostOf(model))), widest = d3.max(models, total) || 1;
  const width = widthIn("causes"), marginLeft = Math.min(marginFor(models.map((model) => model.short)), 0.6 * width);
  const stacked = { x: "lost", y: "y", z: "cause" };
  const inside = (part) => ((part.lost / widest) * (width - marginLeft - 40) > 30 ? number("J", part.lost) : "");
  const ink = (part) => (d3.lab(CAUSE_COLOURS[part.cause]).l < 60 ? "white" : "black");
  const chart = plot({
    width, height: 44 + 25 * models.length, marginLeft, marginRight: 40, marginTop: 8, marginBottom: 36,
    x: { label: "points of J lost", labelAnchor: "center", labelArrow: false, tickFormat: tick("J"), grid: true,
      domain: [0, widest] },
    y: { type: "band", label: null, tickSize: 0, domain: d3.range(models.length), tickFormat: (y) => models[y].short,
      padding: 0.22 },
    marks: [
      Plot.barX(parts, { ...stacked, fill: (part) => CAUSE_COLOURS[part.cause], className: "acts" }),
      Plot.text(parts, Plot.stackX({ ...stacked, text: inside, fontSize: 11, fill: ink, pointerEvents: "none" })),
      Plot.text(models, { x: total, y: (_, y) => y, text: (model) => number("J", total(model)), dx: 6,
        textAnchor: "start", fontWeight: 700 }),
    ],
  });
  makeButtons(chart, parts, ({ model, cause, lost }) => `${model.label}, ${words(cause)}: ${number("J", lost)}`,
    ({ model, cause }) => showTracks({ model, sort: `-${cause}` }));
  fill("causes", legend(causeEntries(causes)), chartExhibit("Where J is lost", chart, causeEntries(causes)));
  fill("cause-notes", glossary(causes.map((cause) => [words(cause), report.causes[cause]])));
}

/**
 * A table of the models by some groups of tracks, coloured by the distance from `usualOf(model)`.
 * A group has a `title`, `valueOf(model)` and `changesFor(model)`, which lead to its tracks; and what a column may have.
 */
function heatTable(view, title, groups, usualOf, { footer, score = view.score } = {}) {
  const change = (group, model) => less(group.valueOf(model), usualOf(model));
  const rows = standings(view).map(({ model }) => model);
  const largest = d3.max(d3.cross(groups, rows, change), (one) => Math.abs(one)) ?? 0;
  const columnOf = (group) => ({
    ...group, kind: "heat",
    text: (model) => number(score, group.valueOf(model)),
    colour: (model) => heat(score, change(group, model), largest),
    hint: (model) => change(group, model) == null ? null : `${signed(score, change(group, model))} against its overall score`,
    act: (model) => showTracks({ model, ...group.changesFor(model) }),
  });
  const columns = [modelColumn, ...groups.map(columnOf)];
  return dataTable({ title, columns, rows, footer, isChosen: (model) => model === view.model, onRow: modelColumn.act });
}

function drawSizes(view) {
  const { subset, score } = view, bySize = subset.studies[score]?.sizes ?? [];
  const sizes = Object.keys(report.sizes).filter((size) => bySize.some((own) => size in own));
  byId("by-size").hidden = sizes.length < 2;
  if (sizes.length < 2) return;
  const groupOf = (size) =>
    ({ title: size, valueOf: (model) => bySize[model.at][size], changesFor: () => ({ only: `size:${size}` }) });
  fill("sizes-title", `${score} by object size`);
  fill("sizes", heatTable(view, `${score} by object size`, sizes.map(groupOf), (model) => valueOf(subset, model, score)));
  fill("size-notes", glossary(sizes.map((size) => [size, report.sizes[size]])));
}
