// The worst frames of the first tracks in the table.

const MOST_PICTURES = 8, TYPING_MILLISECONDS = 150;

const wordsOf = (board, track) => (board.texts[track] ? element("q", { dir: "auto" }, board.texts[track]) : null);

/** Unless there are few videos, each gets one picture: its frames look alike. */
function drawPictures(view, tracks) {
  const { board, model } = view;
  const worst = tracks.map((track) => ({ track, frame: worstFrameOf(view, model, track) })).filter(({ frame }) => frame != null);
  const held = worst.filter(({ track, frame }) => report.isServed || picturesOf(view, model, track).has(frame));
  const firsts = d3.groups(held, ({ track }) => board.tracks[track][0]).map(([, [first]]) => first);
  const chosen = new Set([...new Set([...firsts, ...held])].slice(0, MOST_PICTURES));
  fill("frames-title", `Worst frames of ${model.short}`);
  fill("pictures", held.filter((one) => chosen.has(one)).map(({ track, frame }) => galleryFigure({ ...view, track }, frame)));
  fill("picture-note", report.isServed ? "These follow the table above. Click any point of a curve for its frame." : [
    held.length < worst.length
      ? `This file has the worst frame of ${held.length} of these ${counted(worst.length, "track")}. The others ` +
        "had no room, or their masks have moved or changed since they were scored. "
      : "These follow the table above. ",
    "For any frame, run ", element("code", {}, command("report", ...board.runs, "--serve")),
  ]);
}

function galleryFigure(view, frame) {
  const { board, model, track } = view, name = trackName(keyOf(view, model, track));
  const picture = element("img", { alt: `True and predicted pixels of ${name}` }), about = element("span");
  const show = ({ image, caption, zoomed, problem }) => {
    if (image) picture.src = image;
    const parts = [framesOf(board, track).length > 1 && `frame ${frame}`, caption, zoomed && "zoomed", problem];
    about.textContent = parts.filter(Boolean).join(" · ");
  };
  const ask = async () => picture.isConnected && show((await servedPanels(view, frame, [model], true))[0]);
  if (report.isServed) setTimeout(ask, TYPING_MILLISECONDS); // so that each letter of a search asks for nothing
  else show(picturesOf(view, model, track).get(frame));
  return element("figure", {},
    action(`picture ${track}`, picture, () => choose({ track, frame })),
    element("figcaption", {}, bold(name), wordsOf(board, track), about));
}
