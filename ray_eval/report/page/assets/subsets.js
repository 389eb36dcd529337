// Models by subsets. A board's first subset is the one that it ranks on.

function drawSubsets({ board, model, subsetScore: score, subsetOrder }) {
  byId("subsets").hidden = board.subsets.length < 2;
  const shown = d3.range(board.subsets.length).filter((at) => score in board.models[0].scores[at]);
  const change = (one, at) => less(one.scores[at][score], one.scores[0][score]);
  const gain = (at) => (one) => (change(one, at) == null ? undefined : signOf(board, score) * change(one, at));
  const largest = d3.max(board.models, (one) => d3.max(shown, (at) => Math.abs(change(one, at))));
  const headings = shown.map((at) => sortingHeading(
    [element("small", {}, `${board.subsets[at].videos} vid.`), board.subsets[at].name],
    null, at && at === subsetOrder ? "ascending" : null, () => choose({ subsetOrder: at })));
  const rows = (subsetOrder ? d3.sort(board.models, gain(subsetOrder)) : board.models).map((one) => row(
    [nameCell(one.label), ...shown.map((at) => heatCell(board, score, one.scores[at][score], one.scores[0][score], largest))],
    one === model, () => choose({ model: one })));
  const footer = shown.map((at) => {
    const worst = d3.least(board.models, gain(at));
    if (!worst || !(gain(at)(worst) < 0)) return cell("");
    return element("td", { title: worst.label }, worst.name, element("br"), signed(score, change(worst, at)));
  });
  fill("subset-table", table([heading("Model", "text"), ...headings], rows, [nameCell("suffers most"), ...footer]));
}
