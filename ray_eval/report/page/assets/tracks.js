// The chosen model's tracks: their table, one track over time, and the worst frames.

const MOST_ROWS = 300;

function trackColumns(view) {
  const { board, model, baseline } = view, { score } = board, own = tracksOf(model), base = tracksOf(baseline);
  const scores = (name, values, shownAs = name) => ({ name, value: (at) => values[at], text: (v) => number(shownAs, v) });
  const moved = {
    name: `vs ${shortened(baseline.name)}`, id: "moved", kind: "best",
    value: (at) => less(own.values[at], base.values[at]), text: (value) => signed(score, value),
  };
  return [
    { name: "Video", kind: "text", value: (at) => board.tracks[at][0] },
    { name: "Track", kind: "text", value: (at) => board.tracks[at][1] },
    { name: "Frames", kind: "soft", value: (at) => own.lengths[at] },
    { ...scores(score, own.values), id: "score", kind: "best" },
    ...(model === baseline ? [] : [moved]),
    ...Object.entries(own.means).filter(([name]) => name !== score).map(([name, values]) => scores(name, values)),
    ...board.causes.map((cause) => ({ ...scores(words(cause), own.causes[cause], "J"), colour: CAUSE_COLOURS[cause] })),
  ].map((column) => ({ id: column.name, text: String, ...column }));
}

function drawTracks(view) {
  const { board, model, trackOrder, filter } = view, columns = trackColumns(view);
  const sorted = columns.find((column) => column.id === trackOrder.id) ?? columns.find((column) => column.id === "score");
  const order = trackOrder.sign > 0 ? d3.ascending : d3.descending, sought = filter.toLowerCase();
  const found = d3.range(board.tracks.length)
    .filter((at) => trackName(board.tracks[at]).toLowerCase().includes(sought))
    .map((at) => [at, sorted.value(at)])
    .sort(([, a], [, b]) => (a == null) - (b == null) || order(a, b))
    .map(([at]) => at);
  const track = view.track ?? found[0];
  const headings = columns.map((column) => sortingHeading(
    column.name, column.kind === "text" ? "text" : null,
    column === sorted ? (trackOrder.sign > 0 ? "ascending" : "descending") : null,
    () => choose({ trackOrder: { id: column.id, sign: column === sorted ? -trackOrder.sign : column.colour ? -1 : 1 } })));
  const cellOf = (at) => (column) => {
    const value = column.value(at), node = column.kind === "text" ? nameCell(value) : cell(column.text(value), column.kind);
    if (column.colour) node.style.background = d3.color(column.colour).copy({ opacity: Math.min(1.2 * value, 0.5) });
    return node;
  };
  const rows = found.slice(0, MOST_ROWS).map((at) => row(columns.map(cellOf(at)), at === track, () => choose({ track: at })));
  const scrolled = byId("track-table").scrollTop;
  fill("tracks-title", `Tracks of ${model.label}`);
  fill("track-table", table(headings, rows));
  byId("track-table").scrollTop = view.track == null ? 0 : scrolled;
  fill("track-note",
    `${rows.length} of ${board.tracks.length} tracks are shown. Click a heading to sort them all. `,
    board.causes.length > 0 && "The causes are in points of J lost. ",
    board.tracks.length < board.allTracks &&
      `To keep this file small it holds only the hardest videos; tracks.parquet has all ${board.allTracks} tracks.`);
  drawTimeline(view, track);
}

function drawTimeline({ board, model, baseline }, track) {
  const own = track == null ? [] : pointsOf(board, model, track);
  if (!own.length) return fill("timeline");
  const base = model === baseline ? [] : pointsOf(board, baseline, track);
  const frames = board.frameLists[board.frameListOf[track]], names = Object.keys(model.means);
  const middle = (point) => (point.first + point.last) / 2;
  const covered = (point) => (point.first === point.last ? frames[point.first] : `${frames[point.first]} to ${frames[point.last]}`);
  const chart = (name) => Plot.plot({
    width: byId("timeline").clientWidth / names.length - 1,
    height: 210,
    marginTop: 26,
    marginRight: 26,
    x: { label: null, domain: [-0.5, frames.length - 0.5], tickFormat: (at) => frames[at],
      ticks: d3.ticks(0, frames.length - 1, 6).filter(Number.isInteger) },
    y: { label: name, labelArrow: false, domain: [0, 1], grid: true, ticks: 5, tickFormat: tick(name) },
    marks: [
      Plot.rect(own.filter((point) => point.absent > 0), { x1: (point) => point.first - 0.5, x2: (point) => point.last + 0.5,
        y1: 0, y2: 1, fill: "#dde1e9", fillOpacity: (point) => point.absent, ariaDescription: "absences", shapeRendering: "crispEdges" }),
      Plot.line(base, { x: middle, y: name, stroke: GREY, strokeDasharray: "4 3" }),
      Plot.line(own, { x: middle, y: name, stroke: BLUE, strokeWidth: 2, marker: own.length < 12 ? "dot" : null, tip: "x",
        title: (point) => `frame ${covered(point)}\n${name} ${tick(name)(point[name])}` }),
    ],
    opacity: { type: "identity" },
  });
  const pooled = own.some((point) => point.last > point.first) ? ", with neighbouring frames averaged" : "";
  fill("timeline",
    element("h3", {}, `${trackName(board.tracks[track])} over time${pooled}`),
    legend([[model.label, BLUE], ...(base.length ? [[`${baseline.label} (dashed)`, GREY]] : []), ["object absent", "#dde1e9"]]),
    element("div", { style: { display: "flex" } }, names.map(chart)));
}

function drawPictures({ board, model }) {
  const figure = ({ key, frame, score: [name, value], cause, zoomed, image }) => {
    const about = [`frame ${frame}`, `${name} ${number(name, value)}`, cause && words(cause), zoomed && "zoomed"];
    return element("figure", { onclick: () => showTracks(trackName(key)) },
      element("img", { src: image, alt: `Hit, missed and extra pixels of ${trackName(key)}` }),
      element("figcaption", {}, element("b", {}, trackName(key)), about.filter(Boolean).join(" · ")));
  };
  const reason = model.hasErrors ? "the masks have moved or changed since they were scored, or the file had no room"
    : "no predicted frame has a wrong pixel";
  fill("frames-title", `Worst frames of ${model.label}, in its worst videos`);
  fill("pictures", model.pictures.length ? model.pictures.map(figure) : element("p", { class: "note" }, `No pictures: ${reason}.`));
}
