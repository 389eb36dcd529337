// Models by benchmarks, where the report has several, and the tabs that lead to each.

function drawOverview({ board }) {
  const { overview } = report;
  byId("overview").hidden = byId("tabs").hidden = !overview;
  if (!overview) return;
  const { title, header, rows, labels, best, boards, notes, caveats } = overview;
  const nameAt = (y) => rows[y][0];
  const isBest = (y, x) => best.some(([row, column]) => row === y && column === x);
  const scoreColumn = (heading, x) => {
    const own = report.boards[boards[x - 1]], modelAt = (y) => own?.models.find((one) => one.name === nameAt(y));
    const node = (y) => {
      const content = isBest(y, x) ? bold(rows[y][x]) : rows[y][x];
      return modelAt(y) ? action(`overview ${y} ${x}`, content, () => showTracks(viewOf(own, modelAt(y)))) : content;
    };
    return { title: heading, text: (y) => rows[y][x], node, actOnHead: own && (() => choose(viewOf(own))) };
  };
  const names = { title: "Model", kind: "name", text: nameAt, hint: nameAt, node: (y) => labels[y] };
  const columns = header.map((heading, x) => (x ? scoreColumn(heading, x) : names));
  fill("overview", element("h2", {}, title), dataTable({ title, columns, rows: d3.range(rows.length), caveats }),
    [...notes, ...caveats].map((text) => note(text)));
  const tab = (one) => action(`tab ${one.title}`, one.title, () => choose(viewOf(one)), { class: null, "aria-pressed": one === board });
  fill("tabs", report.boards.map(tab));
}
