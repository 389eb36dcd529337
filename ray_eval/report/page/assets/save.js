// Saving a chart as SVG, and a table as CSV or LaTeX.

const SVG = "http://www.w3.org/2000/svg";
const MEDIA_TYPES = { svg: "image/svg+xml", csv: "text/csv", tex: "application/x-tex" };

/** `forms` maps each button's label to a file extension and a function that gives the file's text. */
function saveButtons(title, forms) {
  const button = ([label, [extension, text]]) => {
    const save = () => download(`${title} ${view.board.title}`, extension, text());
    return action(`save ${title} ${label}`, label, save, { class: "save", title: `Save as ${label}: ${title}` });
  };
  return element("div", { class: "saves" }, Object.entries(forms).map(button));
}

function download(title, extension, text) {
  const name = title.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 80);
  const href = URL.createObjectURL(new Blob([text], { type: MEDIA_TYPES[extension] }));
  element("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe, as in ray-eval's other CSV files. */
function asCsv(lines) {
  const isFormula = (cell) => /^(\s*[=+\-@]|[\t\r])/.test(cell) && !/^[-+]?[\d.]*$/.test(cell);
  return `${d3.csvFormatRows(lines.map((cells) => cells.map((cell) => (isFormula(cell) ? `'${cell}` : cell))))}\n`;
}

/** It needs booktabs alone. `report.latex` has the command for each character of the page's data that needs one. */
function asLatex([header, ...body], isText, caveats) {
  const character = (one) => report.latex[one] ?? one;
  const escaped = (text) => Array.from(text.normalize("NFC"), character).join("").replace(/-(?=-)/g, "-{}");
  const line = (cells) => `${cells.map(escaped).join(" & ")} \\\\`;
  return [
    `\\begin{tabular}{${isText.map((is) => (is ? "l" : "r")).join("")}}`,
    "\\toprule", line(header), "\\midrule", ...body.map(line), "\\bottomrule", "\\end{tabular}",
    ...caveats.map((caveat) => `\\par{\\footnotesize ${escaped(caveat)}\\par}`), "",
  ].join("\n");
}

/** The chart as a file that stands alone: on white, under its title and above its legend. */
function asSvg(chart, title, entries) {
  const [width, height] = ["width", "height"].map((side) => Number(chart.getAttribute(side)));
  const file = d3.select(document.createElementNS(SVG, "svg")).attr("font-family", "sans-serif").attr("font-size", 12);
  file.append("rect").attr("width", "100%").attr("height", "100%").attr("fill", "white");
  file.append("text").attr("x", 8).attr("y", 18).attr("font-weight", 700).text(title);
  file.append(() => chart.cloneNode(true)).attr("y", 28).attr("overflow", "visible").selectAll(".cursor").remove();
  let [x, y] = [8, height + 36];
  for (const [label, colour] of entries) {
    const room = 30 + textWidth(label);
    if (x > 8 && x + room > width) [x, y] = [8, y + 18];
    file.append("rect").attr("x", x).attr("y", y).attr("width", 11).attr("height", 11).attr("fill", colour);
    file.append("text").attr("x", x + 16).attr("y", y + 10).text(label);
    x += room;
  }
  const size = [Math.max(width, textWidth(title) * 1.2 + 16), y + 20];
  file.attr("width", size[0]).attr("height", size[1]).attr("viewBox", [0, 0, ...size].join(" "));
  const notInXml = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
  return new XMLSerializer().serializeToString(file.node()).replace(notInXml, "\ufffd");
}
