// The ranking, and each model's gap to the baseline.

const pText = (p) => (p == null ? "–" : p < 0.001 ? "<0.001" : p.toFixed(3));

function gapOf(board, model, baseline) {
  const [i, j] = [model, baseline].map((one) => board.models.indexOf(one));
  const difference = less(model.value, baseline.value), margin = board.margins[i][j], corrected = board.corrected[i][j];
  if (i === j || difference == null) return null;
  const isReal = corrected != null && corrected < report.level;
  return {
    difference,
    interval: margin == null ? null : [difference - margin, difference + margin],
    p: board.p[i][j],
    corrected,
    verdict: !isReal ? "unclear" : signOf(board) * difference > 0 ? "better" : "worse",
  };
}

function rangeCell(scale, value, interval, kind, zero) {
  const mark = (name, at, width) => element("i", { class: name, style: { left: `${scale(at)}%`, width } });
  return cell(
    element("div", { class: kind },
      zero ? mark("zero", 0) : null,
      interval && mark("span", interval[0], `${scale(interval[1]) - scale(interval[0])}%`),
      value == null ? null : mark("dot", value)),
    "range");
}

function drawLead({ board }) {
  const [first, second] = board.models, gap = second && gapOf(board, first, second);
  const bold = (text) => element("b", {}, text);
  const direction = signOf(board) < 0 ? ", where lower is better" : "";
  const parts = [bold(first.label), ` ${second ? "leads with" : "scores"} ${number(board.score, first.value)} ${board.score}`];
  parts.push(` on ${board.videos} videos${direction}. `);
  if (gap) {
    parts.push(`Its lead of ${number(board.score, Math.abs(gap.difference))} over `, bold(second.label));
    const corrected = board.comparisons > 1 ? ` alone, ${pText(gap.corrected)} allowing for all ${board.comparisons} pairs` : "";
    parts.push(gap.verdict === "unclear" ? " may be luck" : " is real", gap.p == null ? "." : ` (p ${pText(gap.p)}${corrected}).`);
  }
  fill("title", board.title);
  fill("lead", parts);
  fill("caveats", board.caveats.map((caveat) => element("p", { class: "note" }, caveat)));
}

function drawLeaderboard({ board, model, baseline }) {
  const { score, models } = board, gaps = models.map((one) => gapOf(board, one, baseline));
  const scaleOf = (values) => d3.scaleLinear(d3.extent(values), [3, 97]);
  const own = scaleOf(models.flatMap((one) => [one.value, ...(one.interval ?? [])]));
  const apart = scaleOf([0, ...gaps.flatMap((gap) => (gap ? [gap.difference, ...(gap.interval ?? [])] : []))]);
  const span = (interval, format) => (interval ? interval.map((end) => format(score, end)).join(" to ") : "");
  const pill = (kind) => cell(kind && element("span", { class: `pill ${kind}` }, kind), "text");
  const columns = models.length > 1 ? Infinity : 5;
  const rows = models.map((one, at) => {
    const gap = gaps[at];
    const cells = [
      cell(one.rank ?? "–", "soft"), nameCell(one.label), cell(number(score, one.value), "best"),
      rangeCell(own, one.value, one.interval, "own"), cell(span(one.interval, number), "soft"),
      cell(gap && signed(score, gap.difference), "best"),
      rangeCell(apart, gap?.difference, gap?.interval, gap?.verdict, true), cell(span(gap?.interval, signed), "soft"),
      cell(gap && pText(gap.p), "soft"), cell(gap && pText(gap.corrected)),
      pill(one === baseline ? "baseline" : gap?.verdict),
    ];
    return row(cells.slice(0, columns), one === model, () => choose({ model: one }));
  });
  const failed = board.failed.map(([name]) => element("tr", {}, cell("–", "soft"), nameCell(name), cell("failed", "failed")));
  const headings = [
    heading("#"), heading("Model", "text"), heading(score), heading(""), heading("95% interval"),
    heading(`vs ${shortened(baseline.name)}`), heading(""), heading("95% interval"), heading("p"), heading("Corrected"),
    heading(""),
  ];
  fill("leaderboard", table(headings.slice(0, columns), [...rows, ...failed]));
  fill("method", "Intervals come from resampling whole videos. ", board.comparisons > 0 &&
    "Differences are paired by video. Their intervals and p hold for one pair alone; " +
    `the corrected p allows for all pairs of models (${board.comparisons}), by Holm's method. ` +
    `Unclear: the corrected p is ${report.level} or more, so the gap may be luck. Click a model to study it below.`);
}

function drawProvenance({ board }) {
  const groups = d3.groups(board.models, (one) => `${one.signature}\n${one.coverage}`);
  const about = (name, text, kind) => element("p", { class: kind }, element("b", {}, name), text);
  fill("provenance",
    groups.map(([text, models]) => about(models.map((one) => one.label).join(", "), element("code", {}, `\n${text}`))),
    board.failed.map(([name, cause]) => about(name, ` failed: ${cause}`, "failed")),
    board.models.flatMap((one) => one.warnings.map((warning) => about(one.name, `: ${warning}`, "soft"))));
}
