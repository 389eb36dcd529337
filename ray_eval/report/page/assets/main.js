// What the reader has chosen, and which parts of the page each choice redraws.

const view = {};
const PARTS = [
  [drawLead, ["board"]],
  [drawLeaderboard, ["model", "baseline"]],
  [drawDuel, ["model", "baseline"]],
  [drawCauses, ["board"]],
  [drawSizes, ["model"]],
  [drawSubsets, ["model", "subsetScore", "subsetOrder"]],
  [drawSteps, ["board"]],
  [drawTracks, ["model", "baseline", "track", "trackOrder", "filter"]],
  [drawPictures, ["model"]],
  [drawViewer, ["model", "baseline", "track", "frame"]],
  [drawProvenance, ["board"]],
];

function choose(changes) {
  Object.assign(view, changes);
  for (const id of ["model", "baseline"]) byId(id).selectedIndex = view.board.models.indexOf(view[id]);
  byId("filter").value = view.filter;
  for (const [draw, inputs] of PARTS) if (inputs.some((name) => name in changes)) draw(view);
}

function showTracks(filter) {
  choose({ filter, track: null });
  byId("tracks").scrollIntoView();
}

function openBoard(board) {
  const { models } = board, options = (names) => names.map((name) => element("option", { value: name }, name));
  const kept = (model) => models.find((one) => one.name === model?.name);
  for (const id of ["model", "baseline"]) fill(id, options(models.map((model) => model.label)));
  fill("subset-score", options(Object.keys(models[0].scores[0])));
  byId("subset-score").value = board.score;
  if (byId("tabs")) {
    const tab = (one) => element("button", { role: "tab", "aria-selected": one === board, onclick: () => openBoard(one) }, one.title);
    fill("tabs", report.boards.map(tab));
  }
  choose({
    board, model: kept(view.model) ?? models[1] ?? models[0], baseline: models[0], subsetScore: board.score, subsetOrder: 0,
    track: null, trackOrder: { id: "score", sign: signOf(board) }, filter: "",
  });
}

for (const id of ["model", "baseline"]) byId(id).onchange = () => choose({ [id]: view.board.models[byId(id).selectedIndex] });
byId("subset-score").onchange = (event) => choose({ subsetScore: event.target.value, subsetOrder: 0 });
byId("filter").oninput = (event) => choose({ filter: event.target.value, track: null });
window.onresize = () => choose({ board: view.board, model: view.model });
openBoard(report.boards[0]);
document.body.dataset.ready = "true";
