// Numbers and names as words. The page computes no score: it shows, sorts and subtracts those that it is given.

const words = (cause) => (cause === "other" ? "not in J" : cause.replaceAll("_", " "));
const trackName = ([video, track]) => `${video}/${track}`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const less = (first, second) => (first == null || second == null ? null : first - second);
const pText = (p) => (p == null ? "–" : p < 0.001 ? "<0.001" : p.toFixed(3));

/** 1 where more is better, -1 where less is, and 0 for a tally, which is neither. */
const signOf = (score) => view.board.scores[score]?.sign ?? 1;
const decimalsOf = (score) => view.board.scores[score]?.decimals; // none for a score in percent
const tick = (score) => (value) => d3.format("~g")(decimalsOf(score) == null ? 100 * value : value);

/** As `toFixed`, but an exact half goes to the even digit, as it does in the terminal. */
function rounded(value, decimals) {
  const [, kept] = value.toFixed(decimals + 40).match(/^(.*[02468])\.?50{39}$/) ?? [];
  return kept ?? value.toFixed(decimals);
}

function number(score, value) {
  if (value == null) return "–";
  const text = decimalsOf(score) == null ? rounded(100 * value, 1) : rounded(value, decimalsOf(score));
  return text.replace("-", Number(text) === 0 ? "" : "−");
}

const signed = (score, value) => (value == null ? "–" : (value < 0 ? "−" : value > 0 ? "+" : "") + number(score, Math.abs(value)));

/** A word as a shell takes it. */
const quoted = (word) => (/^[\w./:=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const command = (...parts) => ["ray-eval", ...parts].map(quoted).join(" ");

/** A map from each name to its label for an axis. Long ones lose their middle, unless two would then be alike. */
function labelsFor(names, room) {
  const cut = (letters) => `${letters.slice(0, room / 2 - 1).join("")}…${letters.slice(-room / 2).join("")}`;
  const labels = names.map((name) => ([...name].length > room ? cut([...name]) : name));
  const isShared = (label) => labels.indexOf(label) !== labels.lastIndexOf(label);
  return new Map(names.map((name, at) => [name, isShared(labels[at]) ? name : labels[at]]));
}
