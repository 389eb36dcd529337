// Tables. A column has a `title`, and `text(row)` for its cells; one without `text` is a picture, and is not saved.
// It may also have: `kind`, its classes; `head` and `node(row)`, to show in place of the title and the text;
// `act(row)` and `actOnHead()`, for clicks; `hint(row)`; `colour(row)`; and `order`, if the rows are sorted by it.

const STRONG_CHANGE = 0.05; // smaller ones stay pale, even where they are a table's largest

const isText = (column) => /\b(name|text)\b/.test(column.kind ?? "");

/** The table in a box that scrolls, with buttons that save all of `rows`, even if only some are `shown`. */
function dataTable({ title, columns, rows, shown = rows, isChosen, onRow, footer, caveats = view.board.caveats }) {
  const headCell = (column) => {
    const content = column.head ?? column.title;
    return element("th", { class: column.kind, scope: "col", "aria-sort": column.order, title: column.about },
      column.actOnHead ? action(`${title} ${column.title}`, content, column.actOnHead) : content);
  };
  const bodyCell = (row, place, column) => {
    const content = column.node ? column.node(row) : column.text(row);
    const acts = column.act && content && content !== "–";
    return element("td", { class: column.kind, title: column.hint?.(row), style: { background: column.colour?.(row) } },
      acts ? action(`${title} ${place} ${column.title}`, content, () => column.act(row)) : content);
  };
  const bodyRow = (row, place) => element("tr",
    { class: isChosen?.(row) ? "chosen" : null, onclick: onRow && (() => onRow(row)) },
    columns.map((column) => bodyCell(row, place, column)));
  const table = element("table", { "aria-label": title, class: onRow ? "clickable" : null },
    element("thead", {}, element("tr", {}, columns.map(headCell))),
    element("tbody", {}, shown.map(bodyRow)),
    footer && element("tfoot", {}, element("tr", {}, footer)));
  const saved = columns.filter((column) => column.text);
  const plain = (column, text) => (isText(column) ? text : text.replaceAll("−", "-").replace(/^–$/, ""));
  const lines = () => [
    saved.map((column) => column.title),
    ...rows.map((row) => saved.map((column) => plain(column, column.text(row)))),
  ];
  const forms = { CSV: ["csv", () => asCsv(lines())], LaTeX: ["tex", () => asLatex(lines(), saved.map(isText), caveats)] };
  return element("div", { class: "exhibit" },
    element("div", { class: "scroll", "data-scroll": title }, table), saveButtons(title, forms));
}

/** The first column of a table whose rows are models. */
const modelColumn = {
  title: "Model", kind: "name", text: (model) => model.label, node: (model) => model.short,
  hint: (model) => model.label, act: (model) => choose({ model }),
};

/** The colour of a cell that is `change` away from what is usual, in a table where no change passes `largest`. */
function heat(score, change, largest) {
  const gain = signOf(score) * change;
  if (!gain) return null;
  return String(d3.color(gain < 0 ? ORANGE : BLUE).copy({ opacity: (0.45 * Math.abs(gain)) / Math.max(largest, STRONG_CHANGE) }));
}
