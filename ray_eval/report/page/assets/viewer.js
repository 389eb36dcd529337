// The viewer: a dialog with one frame of the chosen model beside the rival's. It is open unless `view.frame` is null.
// Steps replace the current entry of the browser's history, so that Back closes it.

const FRAME_MILLISECONDS = 100, FRAMES_AHEAD = 4, ANSWERS_KEPT = 64;
const viewer = {
  parts: null, view: null, isPlaying: false, isZoomed: false, answers: new Map(), loading: null,
  turn: 0, // counts the calls of drawViewer, so that one which has waited can tell that it is out of date
};

const viewedFrames = ({ board, track }) => framesOf(board, track);
const viewedModels = ({ model, baseline }) => (model === baseline ? [model] : [model, baseline]);
const isViewed = (view) => ["subset", "track", "model", "baseline"].every((name) => viewer.view?.[name] === view[name]);

async function drawViewer(view) {
  const { dialog, title, text, slider, place, panels, back, play, next, zoom } = (viewer.parts ??= buildViewer());
  const turn = ++viewer.turn;
  if (view.frame == null || view.track == null) {
    if (viewer.view) viewer.answers.clear();
    Object.assign(viewer, { view: null, isPlaying: false });
    return dialog.close();
  }
  if (!isViewed(view)) panels.replaceChildren();
  viewer.view = view = { ...view };
  const frames = viewedFrames(view), at = frames.indexOf(view.frame), stops = viewerStops(view);
  title.textContent = trackName(keyOf(view, view.model, view.track));
  text.textContent = view.board.texts[view.track];
  Object.assign(slider, { max: frames.length - 1, value: at, disabled: frames.length < 2 });
  place.textContent = `frame ${view.frame}${at < 0 ? "" : ` · ${at + 1} of ${frames.length}`}`;
  Object.assign(play, { textContent: viewer.isPlaying ? "Pause" : "Play", disabled: stops.length < 2 });
  back.disabled = next.disabled = stops.every((stop) => stop === at);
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

/** A model may have started the track later than its rival, or have run out of time. */
function isScored(view, model) {
  const frames = viewedFrames(view), length = takesOf(model).lengths[takeOf(view.subset, model, view.track)];
  return frames.indexOf(view.frame) >= frames.length - length;
}

/** Until the new pictures are ready, the old ones stay. Each has its frame in its caption. */
async function fillPanels(view) {
  const contents = report.isServed ? await servedPanels(view, view.frame) : embeddedPanels(view);
  const figures = viewedModels(view).map((model, side) =>
    viewerPanel(view, model, isScored(view, model) ? contents[side] : { problem: "It has no prediction that was scored here." }));
  const images = figures.flatMap((figure) => [...figure.querySelectorAll("img")]);
  await Promise.allSettled(images.map((image) => image.decode()));
  if (isViewed(view)) viewer.parts.panels.replaceChildren(...figures);
}

/** The places, among the track's frames, that can be stepped to: without a server, those that have a picture. */
function viewerStops(view) {
  const frames = viewedFrames(view), all = frames.map((_, at) => at);
  if (report.isServed) return all;
  const held = new Set(viewedModels(view).flatMap((model) => [...picturesOf(view, model, view.track).keys()]));
  return all.filter((at) => held.has(frames[at]));
}

/** For each model, { image, caption, zoomed }; or { problem }, with any commands that would help. */
function embeddedPanels(view) {
  return viewedModels(view).map((model) => {
    const picture = picturesOf(view, model, view.track).get(view.frame);
    if (picture) return picture;
    const [video, track] = keyOf(view, model, view.track), { run, model: name } = model.source;
    const choices = ["--model", name, "--video", video, "--track", track, "--frame", view.frame, "--out", "frame.png"];
    return {
      problem: "This file has no picture of this frame. The first command opens any frame; the second draws this one.",
      commands: [command("report", ...view.board.runs, "--serve"), command("show", run, ...choices)],
    };
  });
}

/** The same from the server. The latest answers are kept, but failures are asked for again. */
function servedPanels(view, frame, models = viewedModels(view), isZoomed = viewer.isZoomed) {
  const [video] = view.board.tracks[view.track], { answers } = viewer;
  const query = new URLSearchParams({ video, frame, zoom: Number(isZoomed) });
  for (const model of models) {
    const choices = { ...model.source, track: keyOf(view, model, view.track)[1] };
    for (const [name, value] of Object.entries(choices)) query.append(name, value);
  }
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
  else if (event.key.toLowerCase() === "z") toggleZoom();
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
    back: button("back", "← Back", "The frame before (left arrow)", () => stepViewer(-1)),
    next: button("next", "Next →", "The next frame (right arrow)", () => stepViewer(1)),
    slider: element("input", { type: "range", min: 0, "aria-label": "Frame", oninput: slide }),
    place: element("span", { id: "viewer-place" }),
    zoom: button("zoom", "Zoom", "Zoom in on small masks (Z)", toggleZoom),
  };
  parts.zoom.hidden = !report.isServed;
  const controls = [parts.back, parts.play, parts.next, parts.slider, parts.place, parts.zoom];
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
