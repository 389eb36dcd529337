// The viewer: a dialog with one frame of the chosen model beside the rival's. It builds its own elements.
//
// Call drawViewer(view) whenever one of these changes:
//   view.frame      the name of a frame of the track; the dialog is open unless this is null
//   view.track      its place in view.board.tracks
//   view.model, view.baseline, view.board
// It asks for another frame, or to be closed, by choose({ frame }, { replace }). `replace` is true for steps, which
// should not each become an entry of the browser's history.
//
// Of the page's data it reads:
//   report.isServed     whether a server answers `frame?...` beside the page
//   report.colours      drawing.COLOURS
//   board.tracks        [video, track] for each track; board.texts, if there, has each one's expression
//   board.frameLists, board.frameListOf
//   model.label
//   model.source        { run, model }: the URI of its run, and the name that it has there
//   model.pictures      [{ key: [video, track], frame, image, caption, zoomed }], those in the file

const FRAME_MILLISECONDS = 100, FRAMES_AHEAD = 4, ANSWERS_KEPT = 64;
const viewer = {
  parts: null, view: null, isPlaying: false, isZoomed: false, answers: new Map(), loading: null,
  turn: 0, // counts the calls of drawViewer, so that one which has waited can tell that it is out of date
};

const viewedFrames = ({ board, track }) => board.frameLists[board.frameListOf[track]];
const viewedModels = ({ model, baseline }) => (model === baseline ? [model] : [model, baseline]);
const isViewed = (view) => ["track", "model", "baseline"].every((name) => viewer.view?.[name] === view[name]);
const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

async function drawViewer(view) {
  const { dialog, title, text, slider, place, panels, play, zoom } = (viewer.parts ??= buildViewer());
  const turn = ++viewer.turn;
  if (view.frame == null || view.track == null) {
    Object.assign(viewer, { view: null, isPlaying: false });
    viewer.answers.clear();
    return dialog.close();
  }
  if (!isViewed(view)) panels.replaceChildren();
  viewer.view = view = { ...view };
  const frames = viewedFrames(view), at = frames.indexOf(view.frame), stops = viewerStops(view);
  title.textContent = view.board.tracks[view.track].join("/");
  text.textContent = view.board.texts?.[view.track] ?? "";
  Object.assign(slider, { max: frames.length - 1, value: at, disabled: frames.length < 2 });
  place.textContent = `frame ${view.frame}${at < 0 ? "" : ` · ${at + 1} of ${frames.length}`}`;
  Object.assign(play, { textContent: viewer.isPlaying ? "Pause" : "Play", disabled: stops.length < 2 });
  zoom.setAttribute("aria-pressed", viewer.isZoomed);
  if (!dialog.open) dialog.showModal();
  panels.setAttribute("aria-busy", true);

  // One frame is asked for at a time, so that a held key or a dragged slider builds no queue.
  await viewer.loading;
  if (turn !== viewer.turn) return;
  const due = new Promise((resolve) => setTimeout(resolve, viewer.isPlaying ? FRAME_MILLISECONDS : 0));
  const later = stops.filter((stop) => stop > at);
  viewer.loading = fillPanels(view);
  if (report.isServed && viewer.isPlaying) {
    for (const next of later.slice(0, FRAMES_AHEAD)) servedPanels(view, frames[next]);
  }
  await viewer.loading;
  if (turn === viewer.turn) panels.setAttribute("aria-busy", false);
  await due;
  if (turn !== viewer.turn || !viewer.isPlaying) return;
  if (later.length) showFrame(later[0]);
  else togglePlaying();
}

/** Until the new pictures are ready, the old ones stay. Each has its frame in its caption. */
async function fillPanels(view) {
  const contents = report.isServed ? await servedPanels(view, view.frame) : embeddedPanels(view);
  const figures = viewedModels(view).map((model, side) => viewerPanel(view, model, contents[side]));
  const images = figures.flatMap((figure) => [...figure.querySelectorAll("img")]);
  await Promise.allSettled(images.map((image) => image.decode()));
  if (isViewed(view)) viewer.parts.panels.replaceChildren(...figures);
}

/** The places, among the track's frames, that can be stepped to: without a server, those that have a picture. */
function viewerStops(view) {
  const frames = viewedFrames(view), all = frames.map((_, at) => at);
  if (report.isServed) return all;
  const held = new Set(viewedModels(view).flatMap((model) => picturesOfTrack(view, model).map((one) => one.frame)));
  return all.filter((at) => held.has(frames[at]));
}

function picturesOfTrack({ board, track }, model) {
  const [video, name] = board.tracks[track];
  return model.pictures.filter(({ key }) => key[0] === video && key[1] === name);
}

/** For each model, { image, caption, zoomed }; or { problem }, with any commands that would help. */
function embeddedPanels(view) {
  return viewedModels(view).map((model) => {
    const picture = picturesOfTrack(view, model).find(({ frame }) => frame === view.frame);
    if (picture) return picture;
    const runs = new Set(view.board.models.map((one) => one.source.run));
    const [video, track] = view.board.tracks[view.track], { run, model: name } = model.source;
    const choices = ["--model", name, "--video", video, "--track", track, "--frame", view.frame, "--out", "frame.png"];
    const commands = [["report", ...runs, "--serve"], ["show", run, ...choices]];
    return {
      problem: "This file has no picture of this frame. The first command opens any frame; the second draws this one.",
      commands: commands.map((words) => ["ray-eval", ...words].map(shellWord).join(" ")),
    };
  });
}

/** The same from the server. Answers are kept while the dialog is open, but failures are asked for again. */
function servedPanels(view, frame) {
  const [video, track] = view.board.tracks[view.track], models = viewedModels(view), { answers } = viewer;
  const query = new URLSearchParams({ video, track, frame, zoom: Number(viewer.isZoomed) });
  for (const { source } of models) for (const name of ["run", "model"]) query.append(name, source[name]);
  const address = `frame?${query}`;
  const ask = async () => {
    try {
      const response = await fetch(address);
      if (!response.ok) throw new Error(await response.text());
      return await response.json();
    } catch (error) {
      answers.delete(address);
      const problem = `The server gave no picture (${error.message}). Is ray-eval report --serve still running?`;
      return models.map(() => ({ problem }));
    }
  };
  if (!answers.has(address)) answers.set(address, ask());
  if (answers.size > ANSWERS_KEPT) answers.delete(answers.keys().next().value);
  return answers.get(address);
}

function viewerPanel({ frame }, model, { image, caption, zoomed, problem, commands = [] }) {
  const about = [`frame ${frame}`, caption, zoomed && "zoomed"].filter(Boolean).join(" · ");
  const shown = image
    ? element("img", { src: image, alt: `True and predicted pixels of ${model.label}: ${about}` })
    : element("div", { class: "absent" }, element("p", {}, problem), commands.map((one) => element("code", {}, one)));
  return element("figure", {}, element("figcaption", {}, element("b", {}, model.label), about), shown);
}

function showFrame(at) {
  choose({ frame: viewedFrames(viewer.view)[at] }, { replace: true });
}

/** Go so many stops on or back, or as far as there are any. */
function stepViewer(steps) {
  const at = viewedFrames(viewer.view).indexOf(viewer.view.frame), stops = viewerStops(viewer.view);
  const ahead = steps > 0 ? stops.filter((stop) => stop > at) : stops.filter((stop) => stop < at).reverse();
  if (!ahead.length) return;
  viewer.isPlaying = false;
  showFrame(ahead[Math.min(Math.abs(steps), ahead.length) - 1]);
}

function togglePlaying() {
  const { view } = viewer, stops = viewerStops(view);
  viewer.isPlaying = !viewer.isPlaying && stops.length > 1;
  const isAtEnd = viewedFrames(view).indexOf(view.frame) >= stops.at(-1);
  if (viewer.isPlaying && isAtEnd) showFrame(stops[0]);
  else drawViewer(view);
}

function toggleZoom() {
  viewer.isZoomed = report.isServed && !viewer.isZoomed;
  drawViewer(viewer.view);
}

function onViewerKey(event) {
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
  const isOnButton = event.target instanceof HTMLButtonElement; // where Space presses that button
  if (event.altKey || event.ctrlKey || event.metaKey || !viewer.view) return;
  if (steps) stepViewer(steps);
  else if (event.key === " " && !isOnButton) togglePlaying();
  else if (event.key === "z") toggleZoom();
  else return;
  event.preventDefault();
}

function buildViewer() {
  const button = (id, label, title, onclick) => element("button", { id: `viewer-${id}`, title, onclick }, label);
  const close = () => viewer.view && choose({ frame: null }, { replace: false });
  const slide = (event) => {
    viewer.isPlaying = false;
    showFrame(event.target.valueAsNumber);
  };
  const parts = {
    title: element("h2", { id: "viewer-title" }),
    text: element("p", { id: "viewer-text", dir: "auto" }),
    panels: element("div", { id: "viewer-panels", tabindex: -1, autofocus: "" }),
    play: button("play", "Play", "Play or pause (Space)", togglePlaying),
    slider: element("input", { type: "range", min: 0, "aria-label": "Frame", oninput: slide }),
    place: element("span", { id: "viewer-place" }),
    zoom: button("zoom", "Zoom", "Zoom in on small masks (Z)", toggleZoom),
  };
  parts.zoom.hidden = !report.isServed;
  const controls = [
    button("back", "← Back", "The frame before (left arrow)", () => stepViewer(-1)),
    parts.play,
    button("next", "Next →", "The next frame (right arrow)", () => stepViewer(1)),
    parts.slider, parts.place, parts.zoom,
  ];
  const colours = legend(Object.entries(report.colours).map(([name, colour]) => [name, `rgb(${colour})`]));
  const handlers = {
    onkeydown: onViewerKey,
    onclose: () => parts.dialog.open || close(),
    onclick: (event) => event.target === parts.dialog && close(),
  };
  parts.dialog = element("dialog", { id: "viewer", "aria-labelledby": "viewer-title", ...handlers },
    element("div", { class: "sheet" },
      element("div", { class: "heading" }, parts.title, colours, button("close", "Close", "Close (Esc)", close)),
      parts.text, parts.panels, element("div", { class: "controls" }, controls)));
  document.body.append(parts.dialog);
  return parts;
}
