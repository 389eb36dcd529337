// Building blocks. Names only ever enter the page as text nodes and attribute values, never as markup.

const BLUE = "#0072b2", ORANGE = "#d55e00", GREY = "#98a2b3";
// As in the pictures, yellow is for true pixels that were left out, and pink for predicted ones that are not true.
// Where that is all of the mask, the cause has the dark shade of the same.
const CAUSE_COLOURS = {
  too_little: `rgb(${report.colours["too little"]})`, missed: "#9a7500",
  too_much: `rgb(${report.colours["too much"]})`, ghost: "#96236b",
  wrong_thing: "#3b3f8f", no_file: "#222222", both_empty: "#8fd6e0", out_of_time: "#b4a7e5", other: GREY,
};
const STRONG_CHANGE = 0.05; // smaller ones stay pale, even where they are a table's largest

const byId = (id) => document.getElementById(id);
const fill = (id, ...children) => byId(id).replaceChildren(...children.flat().filter(Boolean));
const words = (cause) => (cause === "other" ? "not in J" : cause.replaceAll("_", " "));
const trackName = ([video, track]) => `${video}/${track}`;
const signOf = (board, score = board.score) => (board.lowerIsBetter[score] ? -1 : 1);
const decimalsOf = (score) => view.board.decimals[score]; // none for a score in percent
const less = (first, second) => (first == null || second == null ? null : first - second);
const shortened = (text) => (text.length > 30 ? `${text.slice(0, 14)}…${text.slice(-15)}` : text);
const marginFor = (labels) => 16 + 7 * d3.max(labels, (label) => shortened(label).length);

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

function number(score, value) {
  if (value == null) return "–";
  return (decimalsOf(score) == null ? (100 * value).toFixed(1) : value.toFixed(decimalsOf(score))).replace("-", "−");
}

const signed = (score, value) => (value != null && value >= 0 ? "+" : "") + number(score, value);
const cell = (content, kind) => element("td", { class: kind }, content);
const nameCell = (name) => element("td", { class: "text", title: name }, name);
const heading = (content, kind) => element("th", { class: kind }, content);
const tick = (score) => (value) => d3.format("~g")(decimalsOf(score) == null ? 100 * value : value);

function sortingHeading(content, kind, order, onclick) {
  return element("th", { class: kind, "aria-sort": order }, element("button", { onclick }, content));
}

function row(cells, chosen, choose) {
  const onkeydown = (event) => event.key === "Enter" && choose();
  return element("tr", { class: chosen ? "chosen" : null, tabindex: 0, onclick: choose, onkeydown }, cells);
}

function table(headings, rows, footer) {
  const head = element("thead", {}, element("tr", {}, headings));
  return element("table", {}, head, element("tbody", {}, rows), footer && element("tfoot", {}, element("tr", {}, footer)));
}

function legend(entries) {
  const swatch = ([label, background]) => element("span", {}, element("i", { style: { background } }), label);
  return element("div", { class: "legend" }, entries.map(swatch));
}

const causeLegend = (causes) => legend(causes.map((cause) => [words(cause), CAUSE_COLOURS[cause]]));

/** A cell whose colour says how much better or worse than `usual` it is. */
function heatCell(board, score, value, usual, largest) {
  const change = less(value, usual), gain = signOf(board, score) * change;
  const background = d3.color(gain < 0 ? ORANGE : BLUE).copy({ opacity: (0.55 * Math.abs(gain)) / Math.max(largest || 0, STRONG_CHANGE) });
  const title = change == null ? null : `${signed(score, change)} against its overall score`;
  return element("td", { title, style: { background: String(background) } }, number(score, value));
}
