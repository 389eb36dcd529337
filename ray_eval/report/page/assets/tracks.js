// The chosen model's tracks, as a table.

const MOST_ROWS = 300;

/** A value of `view.sort` is a column's id, after a minus if the largest come first. */
const worstFirst = (id, score) => (signOf(score) < 0 ? `-${id}` : id);

/** For each value that `view.only` can have, a test of whether a track belongs. */
function groupsOfTracks(board, model) {
  const ofVideo = ([video]) => [`video:${video}`, (track) => board.tracks[track][0] === video];
  const ofSize = (size, at) => [`size:${size}`, (track) => takesOf(model).sizeClasses[track] === at];
  const ofWords = ([name, tracks]) => [name, Set.prototype.has.bind(new Set(tracks))];
  const wordings = Object.entries(board.wording?.members ?? {});
  return new Map([...board.tracks.map(ofVideo), ...Object.keys(report.sizes).map(ofSize), ...wordings.map(ofWords)]);
}

/** The chosen subset and score; or where the file has no room for their tracks' scores, the nearest that it has. */
function nearestStudy({ board, subset, score }) {
  const [whole] = board.subsets;
  return [[subset, score], [whole, score], [subset, subset.choices[0]], [whole, whole.choices[0]]]
    .find(([own, name]) => own.studies[name]);
}

/** Beside what table.js reads, each has an `id` and a `value(track)` to sort by. */
function trackColumns(view) {
  const { board, model, baseline } = view, [subset, score] = nearestStudy(view);
  const [own, base] = [model, baseline].map((one) => partsOf(subset, score, one).tracks), takes = takesOf(model);
  const at = (values) => (track) => values[subset.places.get(track)];
  const ofTake = (values) => (track) => values[takeOf(view.subset, model, track)];
  const numbers = (title, value, unit = title) => ({ title, value, text: (track) => number(unit, value(track)) });
  const texts = (title, kind, value) => ({ title, kind, value, text: value });
  const gap = (track) => less(at(own.values)(track), at(base.values)(track));
  const causeColumn = (cause) => {
    const lost = at(own.causes[cause]), colour = d3.color(CAUSE_COLOURS[cause]);
    const shade = (track) => String(colour.copy({ opacity: Math.min(1.2 * (lost(track) ?? 0), 0.45) }));
    return { ...numbers(words(cause), lost, "J"), id: cause, kind: "cause", colour: shade, isLoss: true };
  };
  const hasCurves = takes.curves != null;
  return [
    { ...texts(capitalised(board.unit), "name", (track) => board.tracks[track][0]), id: "video" },
    { ...texts("Track", "text track", (track) => keyOf(view, model, track)[1]), act: (track) => choose({ track }) },
    board.texts.some(Boolean) && texts("Words", "text words", (track) => board.texts[track]),
    frameColumn(view, hasCurves),
    { ...numbers(score, at(own.values)), id: "score", kind: "best" },
    model !== baseline && { title: `vs ${baseline.name}`, head: "Gap", about: `${score} less that of ${baseline.name}`,
      id: "gap", kind: "best", value: gap, text: (track) => signed(score, gap(track)) },
    ...Object.entries({ ...takes.evidence, ...takes.means }).filter(([name]) => name !== score)
      .map(([name, all]) => numbers(name, ofTake(all))),
    hasCurves && { title: "Frames", kind: "soft", value: ofTake(takes.lengths),
      text: (track) => String(ofTake(takes.lengths)(track) ?? 0) },
    ...board.causes.map(causeColumn),
  ].filter(Boolean).map((column) => ({ id: column.title.toLowerCase(), ...column }));
}

function frameColumn(view, hasCurves) {
  const { model } = view, frameOf = (track) => worstFrameOf(view, model, track);
  const isHeld = (track) => report.isServed || picturesOf(view, model, track).has(frameOf(track));
  const node = (track) => frameOf(track) &&
    element("span", { class: isHeld(track) ? "frame held" : "frame" }, hasCurves ? frameOf(track) : "open");
  return {
    title: hasCurves ? "Worst frame" : "Picture", kind: "text", value: frameOf, node,
    text: hasCurves ? (track) => frameOf(track) ?? "" : undefined,
    hint: (track) => (isHeld(track) ? "Open this frame" : "This file has no picture of it. Click for the command."),
    act: (track) => choose({ track, frame: frameOf(track) }),
  };
}

/** The chosen subset's tracks that pass the filter and have every word of the search. */
function foundTracks({ board, subset, model, only, find }) {
  const plain = (text) => text.normalize("NFKC").toLowerCase(), sought = plain(find).split(/\s+/).filter(Boolean);
  const belongs = only ? groupsOfTracks(board, model).get(only) : () => true;
  const matches = (track) => {
    const text = plain(`${trackName(board.tracks[track])} ${board.texts[track]}`);
    return sought.every((word) => text.includes(word));
  };
  return subset.tracks.filter((track) => belongs(track) && matches(track));
}

function sortedBy(tracks, column, isDescending) {
  const { compare: naturally } = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => (typeof a === "string" ? naturally(a, b) : a - b);
  return tracks.map((track) => [track, column.value(track)])
    .sort(([, a], [, b]) => (a == null || b == null ? (a == null) - (b == null) : isDescending ? compare(b, a) : compare(a, b)))
    .map(([track]) => track);
}

function drawTracks(view) {
  const { board, subset, model, only } = view, columns = trackColumns(view), [studied, score] = nearestStudy(view);
  const columnOf = (sort) => columns.find(({ id }) => id === sort?.replace(/^-/, ""));
  const sort = columnOf(view.sort) ? view.sort : worstFirst("score", score), isDescending = sort.startsWith("-");
  const sorted = columnOf(sort), rows = sortedBy(foundTracks(view), sorted, isDescending), track = view.track ?? rows[0];
  for (const column of columns) {
    const descendsNext = column === sorted ? !isDescending : column.isLoss;
    column.actOnHead = () => choose({ sort: (descendsNext ? "-" : "") + column.id, track: null });
    if (column === sorted) column.order = isDescending ? "descending" : "ascending";
  }
  const chip = (label, changes) =>
    action(`drop ${label}`, `${label} ×`, () => choose(changes), { class: "chip", title: "Show the other tracks too" });
  fill("tracks-title", `Tracks of ${model.short}`,
    subset !== board.subsets[0] && chip(`subset: ${subset.name}`, { subset: board.subsets[0] }),
    only && chip(only.replace(/^video:/, `${board.unit}:`).replace(":", ": "), { only: null }));
  // A chosen track stays in sight, even if it comes after those that are drawn.
  const shown = rows.filter((one, place) => place < MOST_ROWS || one === track);
  fill("track-table", dataTable({ title: `Tracks of ${model.name}`, columns, rows, shown,
    isChosen: (one) => one === track, onRow: (one) => choose({ track: one }) }));
  fill("track-note",
    `Shown: ${shown.length} of ${counted(subset.tracks.length, "track")}. Click a heading to sort them all. `,
    board.causes.length > 0 && "The causes are in points of J lost. ",
    (studied !== subset || score !== view.score) && `These scores are each track's ${score} as ${studied.name} has it. `,
    board.tracks.length < board.allTracks &&
      `To stay small, this file holds only the hardest ${board.unit}s; tracks.parquet has all ${board.allTracks} tracks.`);
  drawTimeline(view, track);
  drawPictures(view, rows);
}
