// What the reader has chosen, and which parts of the page each choice redraws.

/**
 * `board`, `subset`, `model` and `baseline` are objects of the report, and `score` is a name. The table of tracks is
 * narrowed by `only` and `find`, and ordered by `sort`. `track` is a place in `board.tracks`; `frame` opens the viewer.
 */
const view = {};
const STUDY = ["subset", "score"], PAIR = ["model", "baseline"];
const PARTS = [
  [drawOverview, []],
  [drawMenus, [...STUDY, ...PAIR, "find", "unknown"]],
  [drawLead, STUDY],
  [drawLeaderboard, [...STUDY, ...PAIR]],
  [drawStages, PAIR],
  [drawDuel, [...STUDY, ...PAIR]],
  [drawSizes, [...STUDY, "model"]],
  [drawCauses, STUDY],
  [drawSubsets, [...STUDY, "model"]],
  [drawWording, ["model"]],
  [drawSteps, STUDY],
  [drawTracks, [...STUDY, ...PAIR, "only", "find", "sort", "track"]],
  [drawProvenance, []],
  [drawViewer, [...PAIR, "subset", "track", "frame"]],
];

/** The view of a board as it first shows, but with the chosen model if the board has it. */
function viewOf(board, model = board.models.find(({ name }) => name === view.model.name)) {
  const fresh = viewAt(`#${new URLSearchParams({ benchmark: board.title })}`);
  return model ? { ...fresh, model, baseline: rivalOf(board, model) } : fresh;
}

/** Change some choices, and any others that then make no sense. `replace` adds no entry to the browser's history. */
function choose(changes, { replace = false } = {}) {
  const next = { ...view, unknown: "", ...changes };
  if (!next.subset.choices.includes(next.score)) [next.score] = next.subset.choices;
  if (!("track" in changes) && ["subset", "only", "find"].some((name) => next[name] !== view[name])) next.track = null;
  if (next.model !== view.model && !("baseline" in changes)) {
    const wasChosen = view.baseline !== rivalOf(view.board, view.model);
    if (!wasChosen || next.model === next.baseline) next.baseline = rivalOf(next.board, next.model);
  }
  remember(next, replace);
  draw(next);
}

function goTo(section, changes = {}) {
  choose(changes);
  byId(section).scrollIntoView();
  byId(section).focus({ preventScroll: true });
}

/** Go from a number to the tracks behind it, worst first. */
function showTracks(changes) {
  goTo("tracks", { only: null, find: "", sort: null, track: null, ...changes });
}

/** Redraw the parts that depend on what differs in `next`; or all of them. */
function draw(next, isAll = next.board !== view.board) {
  const changed = Object.keys(next).filter((name) => next[name] !== view[name]);
  Object.assign(view, next);
  const isOtherRows = changed.some((name) => !["track", "frame", "unknown"].includes(name));
  keepingPlace(isOtherRows, () => {
    for (const [part, inputs] of PARTS) if (isAll || inputs.some((name) => changed.includes(name))) part(view);
  });
  for (const link of document.querySelectorAll("nav button")) link.hidden = byId(link.value).hidden;
}

/** Redrawing replaces elements, so this gives the focus and the tables' scrolling to their successors. */
function keepingPlace(isOtherRows, redraw) {
  const find = (name, value) => document.querySelector(`[data-${name}="${CSS.escape(value)}"]`);
  const boxes = [...document.querySelectorAll("[data-scroll]")];
  const scrolled = boxes.map((box) => [box.dataset.scroll, box.scrollLeft, isOtherRows ? 0 : box.scrollTop]);
  if (!document.activeElement.closest("dialog")) keepingPlace.focused = document.activeElement.dataset.key;
  redraw();
  for (const [name, left, top] of scrolled) find("scroll", name)?.scrollTo(left, top);
  if (keepingPlace.focused && view.frame == null) find("key", keepingPlace.focused)?.focus({ preventScroll: true });
}

function drawMenus({ board, subset, score, model, baseline, find, unknown }) {
  const models = board.models.map((one) => [one.name, one.short]);
  fillMenu("model", models, model.name);
  fillMenu("baseline", models, baseline.name);
  fillMenu("score", subset.choices.map((name) => [name, name]), score);
  fillMenu("subset", board.subsets.map(({ name }) => [name, name]), subset.name);
  for (const id of ["model", "baseline", "score", "subset"]) byId(id).parentElement.hidden = byId(id).length < 2;
  byId("filter").value = find;
  byId("filter").placeholder = `Find ${board.texts.some(Boolean) ? "words, " : ""}${board.unit}s or tracks`;
  byId("unknown").hidden = !unknown;
  fill("unknown", `The link asks for what this report does not have: ${unknown}.`);
}

/** Show what the address asks for. One that names a track or narrows the table leads there. */
function openAddress() {
  draw(viewAt(location.hash));
  const box = byId("track-table").querySelector(".scroll"), chosen = box.querySelector(".chosen");
  if (chosen) box.scrollTop = chosen.offsetTop - box.clientHeight / 2;
}

const namedAmong = (choices, event) => choices[event.target.selectedIndex];
byId("model").onchange = (event) => choose({ model: namedAmong(view.board.models, event) });
byId("baseline").onchange = (event) => choose({ baseline: namedAmong(view.board.models, event) });
byId("subset").onchange = (event) => choose({ subset: namedAmong(view.board.subsets, event) });
byId("score").onchange = (event) => choose({ score: event.target.value });
byId("filter").oninput = (event) => choose({ find: event.target.value }, { replace: view.find !== "" });
for (const link of document.querySelectorAll("nav button")) link.onclick = () => goTo(link.value);
window.onpopstate = openAddress;

let drawnWidth = innerWidth;
window.onresize = () => {
  if (innerWidth !== drawnWidth) draw(view, true);
  drawnWidth = innerWidth;
};
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.scrollPaddingTop = `${target.offsetHeight + 12}px`;
}).observe(document.querySelector("header"));

openAddress();
if (!view.unknown && (view.track != null || view.only || view.find)) {
  requestAnimationFrame(() => requestAnimationFrame(() => byId("tracks").scrollIntoView()));
}
document.body.dataset.ready = "true";
