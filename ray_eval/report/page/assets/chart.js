// What the charts share: their frame, and marks that the mouse and the keyboard can both reach.

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;

const textWidth = (text) => ruler.measureText(text).width;
const marginFor = (labels) => 14 + d3.max(labels, textWidth);
const causeEntries = (causes) => causes.map((cause) => [words(cause), CAUSE_COLOURS[cause]]);

/** The width for each of `count` charts side by side in this element. They stack where that would be too narrow. */
function widthIn(id, count = 1) {
  const whole = Math.max(byId(id).clientWidth, 280), abreast = Math.max(1, Math.min(count, Math.floor(whole / 380)));
  return Math.floor((whole - 16 * (abreast - 1)) / abreast) - 1;
}

const plot = (options) => Plot.plot({ color: { type: "identity" }, style: { fontSize: "12px" }, ...options });

/** The chart with a button that saves it. `entries` are its legend, which the saved file holds too. */
function chartExhibit(title, chart, entries = []) {
  chart.setAttribute("aria-label", title);
  const whole = `${title} (${view.board.title})`;
  return element("div", { class: "exhibit chart" },
    chart, saveButtons(title, { SVG: ["svg", () => asSvg(chart, whole, entries)] }));
}

/** Makes buttons of the shapes that the mark with `className: "acts"` drew from `data`. */
function makeButtons(chart, data, labelOf, act) {
  const shapes = d3.select(chart).selectAll(".acts > *"), label = (at) => labelOf(data[at]);
  shapes.attr("tabindex", 0).attr("role", "button").attr("aria-label", label).attr("data-key", label)
    .on("click", (_, at) => act(data[at]))
    .on("keydown", (event, at) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      act(data[at]);
    });
  shapes.append("title").text(label);
  return chart;
}
