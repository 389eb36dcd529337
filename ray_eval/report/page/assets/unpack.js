// The page's data, as ranking_data.py lays it out and packing.py packs it.
// The scripts are joined into one module, in the order of __init__.py.

const UNIT = 10000, UNDEFINED = 65535;
const READERS = {
  u1: (buffer) => new Uint8Array(buffer),
  u4: (buffer) => new Uint32Array(buffer),
  u2: (buffer) => Array.from(new Uint16Array(buffer), (value) => (value === UNDEFINED ? null : value / UNIT)),
  f4: (buffer) => Array.from(new Float32Array(buffer), (value) => (isNaN(value) ? null : value)),
  f8: (buffer) => Array.from(new Float64Array(buffer), (value) => (isNaN(value) ? null : value)),
};

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function inflated(id) {
  const packed = new Blob([bytesOf(document.getElementById(id).textContent)]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const [report, picturesByBoard] = await Promise.all([inflated("data"), inflated("picture-data")]);
report.boards.forEach((board, number) => {
  board.models.forEach((model, at) => Object.assign(model, { at, pictures: picturesByBoard[number][at] }));
  for (const subset of board.subsets) {
    subset.videos = [...new Set(subset.tracks.map((track) => board.tracks[track][0]))];
    subset.places = new Map(subset.tracks.map((track, at) => [track, at]));
  }
});

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, one]) => [key, change(one)]));
const unpacked = (text) => READERS[text.slice(0, 2)](bytesOf(text.slice(3)).buffer);
const valueOf = (subset, model, score) => subset.scores[model.at][score];
const framesOf = (board, track) => board.frameLists[board.frameListOf[track]];

/** A model's scores and causes on a studied subset, in the order of `subset.videos` and of `subset.tracks`. */
function partsOf(subset, score, model) {
  const study = subset.studies[score], losses = subset.losses[model.at];
  const parts = (kind) => ({ values: unpacked(study[kind][model.at]), causes: mapValues(losses[kind], unpacked) });
  return ((study.unpacked ??= [])[model.at] ??= { videos: parts("videos"), tracks: parts("tracks") });
}

/** A model's columns by take. They are unpacked when it is first looked at. */
function takesOf(model) {
  return (model.unpacked ??= {
    means: mapValues(model.means, unpacked),
    evidence: mapValues(model.evidence, unpacked),
    sizeClasses: unpacked(model.sizeClasses),
    worst: unpacked(model.worst),
    lengths: unpacked(model.lengths),
    curves: model.curves && mapValues(model.curves, unpacked),
  });
}

/** A model that refines its masks has several takes of a track. This gives the one that counts in the subset. */
const takeOf = (subset, model, track) => subset.takes[model.at]?.[subset.places.get(track)] ?? track;

/** The video and the name of that take, as the viewer and `ray-eval show` know it. */
function keyOf({ board, subset }, model, track) {
  const [video, name] = board.tracks[track];
  return [video, model.takeNames[takeOf(subset, model, track) - board.tracks.length] ?? name];
}

/** The name of a track's worst frame. Models may start a track late, but all end it together. */
function worstFrameOf({ board, subset }, model, track) {
  const { worst, lengths } = takesOf(model), take = takeOf(subset, model, track);
  return lengths[take] ? framesOf(board, track).at(worst[take] - lengths[take]) : null;
}

/** The pictures of a track that the file holds, by frame. */
function picturesOf(view, model, track) {
  model.picturesByKey ??= d3.index(model.pictures, ({ key }) => JSON.stringify(key), ({ frame }) => frame);
  return model.picturesByKey.get(JSON.stringify(keyOf(view, model, track))) ?? new Map();
}

/** A track's points, each with the places of the first and the last frame that it covers. */
function pointsOf({ board, subset }, model, track) {
  const { lengths, curves } = takesOf(model), take = takeOf(subset, model, track);
  if (!curves || !lengths[take]) return [];
  const frames = lengths[take], count = Math.min(frames, board.points), late = framesOf(board, track).length - frames;
  const offset = d3.sum(lengths.subarray(0, take), (length) => Math.min(length, board.points));
  return d3.range(count).map((point) => ({
    first: late + Math.floor((point * frames) / count),
    last: late + Math.floor(((point + 1) * frames) / count) - 1,
    ...mapValues(curves, (curve) => curve[offset + point] / 100),
  }));
}
