// The page's data, as ranking_data.py packs it. The scripts are joined into one module, in the order of __init__.py.

const UNIT = 10000, UNDEFINED = 65535;

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const packed = new Blob([bytesOf(document.getElementById("data").textContent)]);
const report = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, one]) => [key, change(one)]));
const floats = (text) => Array.from(new Float32Array(bytesOf(text).buffer), (value) => (isNaN(value) ? null : value));
const fractions = (text) => Array.from(new Uint16Array(bytesOf(text).buffer), (n) => (n === UNDEFINED ? null : n / UNIT));

/** A model's columns by track. They are unpacked when it is first looked at. */
function tracksOf(model) {
  return (model.unpacked ??= {
    values: floats(model.values),
    videoValues: floats(model.videoValues),
    means: mapValues(model.means, fractions),
    causes: mapValues(model.causes, fractions),
    lengths: new Uint32Array(bytesOf(model.lengths).buffer),
    curves: model.curves && mapValues(model.curves, bytesOf),
  });
}

/** A track's points, each with the frames that it covers. Models may start a track late, but all end it together. */
function pointsOf(board, model, track) {
  const { lengths, curves } = tracksOf(model), frames = lengths[track], count = Math.min(frames, board.points);
  if (!curves) return [];
  const offset = d3.sum(lengths.subarray(0, track), (length) => Math.min(length, board.points));
  const late = board.frameLists[board.frameListOf[track]].length - frames;
  return d3.range(count).map((point) => ({
    first: late + Math.floor((point * frames) / count),
    last: late + Math.floor(((point + 1) * frames) / count) - 1,
    ...mapValues(curves, (curve) => curve[offset + point] / 100),
  }));
}
