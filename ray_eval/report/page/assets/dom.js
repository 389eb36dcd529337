// Building blocks. Users' words only ever enter the page as text nodes and attribute values, never as markup.

const BLUE = "#0072b2", ORANGE = "#d55e00", GREY = "#98a2b3", SLATE = "#475467";
// As in the pictures, yellow is for true pixels that were left out, and pink for predicted ones that are not true.
// Where that is all of the mask, the cause has the dark shade of the same. No chart uses them for anything else.
const CAUSE_COLOURS = {
  too_little: `rgb(${report.colours["too little"]})`, missed: "#9a7500",
  too_much: `rgb(${report.colours["too much"]})`, ghost: "#96236b",
  wrong_thing: "#3b3f8f", no_file: "#222222", both_empty: "#8fd6e0", out_of_time: "#b4a7e5", other: GREY,
};

const byId = (id) => document.getElementById(id);
const fill = (id, ...children) => byId(id).replaceChildren(...children.flat(2).filter(Boolean));
const bold = (text) => element("b", {}, text);
const note = (...content) => element("p", { class: "note" }, content.flat());
const glossary = (entries) => entries.flatMap(([term, meaning]) => [bold(term), `: ${meaning.replace(/\.$/, "")}. `]);

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** A button that looks like its content. Its `key` lets it keep the focus when its part of the page is redrawn. */
function action(key, content, act, attributes = {}) {
  const onclick = (event) => {
    event.stopPropagation();
    act();
  };
  return element("button", { type: "button", class: "plain", "data-key": key, onclick, ...attributes }, content);
}

/** `entries` are pairs of a label and a colour. */
function legend(entries) {
  const swatch = ([label, background]) => element("span", {}, element("i", { style: { background } }), label);
  return element("div", { class: "legend" }, entries.map(swatch));
}

function fillMenu(id, options, chosen) {
  fill(id, options.map(([value, label]) => element("option", { value }, label)));
  byId(id).value = chosen;
}
