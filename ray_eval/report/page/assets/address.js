// The reader's choices in the address, so that a link, a reload and Back all show the same.

/** The model that another is set against, unless the reader chooses: the best of the others. */
const rivalOf = (board, model) => board.models.find((one) => one !== model) ?? model;

/** The address's fragment for a view. */
function addressOf({ board, model, baseline, subset, score, only, find, sort, track, frame }) {
  const chosen = {
    benchmark: board.title, model: model.name, against: baseline.name, score, subset: subset.name, only, find, sort,
    track: track == null ? null : trackName(board.tracks[track]), frame,
  };
  return `#${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value != null && value !== ""))}`;
}

/** The view that a fragment asks for. What this report lacks gets its default, and is named in `unknown`. */
function viewAt(fragment) {
  const asked = new URLSearchParams(fragment.slice(1)), unknown = [];
  const among = (key, choices, nameOf = (name) => name) => {
    const found = choices.find((one) => nameOf(one) === asked.get(key));
    if (asked.has(key) && found === undefined) unknown.push(`${key} “${asked.get(key)}”`);
    return found;
  };
  const named = (one) => one.name;
  const board = among("benchmark", report.boards, (one) => one.title) ?? report.boards[0];
  const subset = among("subset", board.subsets, named) ?? board.subsets[0];
  const model = among("model", board.models, named) ?? board.models[1] ?? board.models[0];
  const track = among("track", d3.range(board.tracks.length), (at) => trackName(board.tracks[at])) ?? null;
  return {
    board, subset, model, track,
    baseline: among("against", board.models, named) ?? rivalOf(board, model),
    score: among("score", subset.choices) ?? subset.choices[0],
    only: asked.has("only") ? (among("only", [...groupsOfTracks(board, model).keys()]) ?? null) : null,
    find: asked.get("find") ?? "",
    sort: asked.get("sort"),
    frame: among("frame", track == null ? [] : framesOf(board, track)) ?? null,
    unknown: unknown.join(", "),
  };
}

/** Put the next view into the address: as a new entry of the history, or in the place of the current one. */
function remember(next, replace) {
  if (addressOf(next) === addressOf(view)) return;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", addressOf(next));
  } catch {
    // Safari refuses more than a few changes a second, and a page inside a sandbox may make none.
  }
}
