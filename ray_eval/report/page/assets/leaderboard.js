// The ranking on the chosen subset and score, and each model's gap to the baseline.

/** The models by the chosen score, best first, each with its rank. */
function standings({ board, subset, score }) {
  const merit = (model) => (valueOf(subset, model, score) == null ? null : signOf(score) * valueOf(subset, model, score));
  const rankOf = (model) => 1 + board.models.filter((other) => merit(other) != null && merit(other) > merit(model)).length;
  return d3.sort(board.models, (model) => -(merit(model) ?? -Number.MAX_VALUE))
    .map((model) => ({ model, rank: merit(model) == null ? null : rankOf(model) }));
}

/** The verdict is missing where the file had no room for the tests. */
function gapOf({ subset, score }, model, baseline) {
  const difference = less(valueOf(subset, model, score), valueOf(subset, baseline, score));
  if (model === baseline || difference == null) return null;
  const study = subset.studies[score];
  if (!study) return { difference };
  const [margin, p, corrected] = [study.margins, study.p, study.corrected].map((all) => all[model.at][baseline.at]);
  const isReal = corrected != null && corrected < report.level;
  return {
    difference, p, corrected,
    interval: margin == null ? null : [difference - margin, difference + margin],
    verdict: difference === 0 ? "tie" : !isReal ? "unclear" : signOf(score) * difference > 0 ? "better" : "worse",
  };
}

/** What to say in place of tests and moves that the file does not hold. */
function noStudyNote({ board, subset, score }) {
  return [`To stay small and quick, this page has no tests or ${board.unit}s' scores for ${score} on ${subset.name}. They come from `,
    element("code", {}, command("compare", ...board.runs, "--subset", subset.name, "--score", score))];
}

function drawLead(view) {
  const { board, subset, score } = view, [first, second] = standings(view).map(({ model }) => model);
  const value = valueOf(subset, first, score), gap = second && gapOf(view, first, second);
  const where = `on ${counted(subset.videoCount, board.unit)}${subset === board.subsets[0] ? "" : ` of ${subset.name}`}`;
  const result = `${number(score, value)} ${score} ${where}${signOf(score) < 0 ? ", where lower is better" : ""}. `;
  fill("title", board.title);
  if (value == null) fill("lead", `No model has ${score} ${where}.`);
  else if (gap?.difference === 0) fill("lead", bold(first.short), " and ", bold(second.short), ` tie at ${result}`);
  else fill("lead", bold(first.short), ` ${gap ? "leads with" : "scores"} ${result}`, gap && leadWords(view, gap, second));
  fill("caveats", [...board.caveats, ...board.notes].map((caveat) => note(caveat)));
}

function leadWords({ subset, score }, gap, second) {
  const size = number(score, Math.abs(gap.difference)), pairs = subset.studies[score]?.comparisons;
  const lead = Number(size) === 0 ? `less than ${size.slice(0, -1)}1` : size;
  if (!gap.verdict) return [`It is ${lead} ahead of `, bold(second.short), "."];
  const corrected = pairs > 1 ? ` alone, ${pText(gap.corrected)} allowing for all ${pairs} pairs` : "";
  return [`Its lead of ${lead} over `, bold(second.short), gap.verdict === "unclear" ? " may be luck" : " is real",
    gap.p == null ? "." : ` (p ${pText(gap.p)}${corrected}).`];
}

/** A column of dots with their intervals, on one scale. `markOf` gives a row's `value`, `interval` and `kind`. */
function rangeColumn(kind, rows, markOf, zero) {
  const ends = rows.map(markOf).flatMap(({ value, interval }) => [value, ...(interval ?? [])]);
  const scale = d3.scaleLinear(d3.extent(zero ? [0, ...ends] : ends), [5, 95]);
  const shape = (name, at, width) => element("i", { class: name, style: { left: `${scale(at)}%`, width } });
  const node = (row) => {
    const { value, interval, kind: colour } = markOf(row);
    return element("div", { class: colour },
      zero && shape("zero", 0),
      interval && shape("span", interval[0], `${scale(interval[1]) - scale(interval[0])}%`),
      value != null && shape("dot", value));
  };
  return { title: "", kind: `range ${kind}`, node };
}

const spanText = (score, interval, format) => interval?.map((end) => format(score, end)).join(" to ") ?? "";

function scoreColumn({ subset, score }, name) {
  const isTally = !signOf(name);
  return {
    title: name, head: name.replaceAll("_", "_\u200b"), kind: name === score ? "score best" : "score",
    about: isTally ? null : `Rank by ${name}`,
    order: name === score ? (signOf(name) < 0 ? "ascending" : "descending") : null,
    text: ({ model }) => (model ? number(name, valueOf(subset, model, name)) : ""),
    hint: ({ model }) => model && `Show the tracks behind this ${name}`,
    actOnHead: isTally ? null : () => choose({ score: name }),
    act: ({ model }) => showTracks(isTally ? { model } : { model, score: name }),
  };
}

function gapColumns({ subset, score, baseline }, rows) {
  const verdictOf = (row) => row.status ?? (row.model === baseline ? "baseline" : (row.gap?.verdict ?? ""));
  const ofGap = (text) => ({ gap }) => (gap ? text(gap) : "");
  const markOf = ({ gap }) => ({ value: gap?.difference, interval: gap?.interval, kind: gap?.verdict });
  const tests = [
    rangeColumn("of-gap", rows, markOf, true),
    { title: "95% interval of the gap", head: "95% interval", kind: "soft minor",
      text: ofGap((gap) => spanText(score, gap.interval, signed)) },
    { title: "p", kind: "soft minor", text: ofGap((gap) => pText(gap.p)) },
    { title: "Corrected p", head: "Corrected", text: ofGap((gap) => pText(gap.corrected)) },
  ];
  return [
    { title: `vs ${baseline.name}`, head: "Gap", about: `${score} less that of ${baseline.name}`, kind: "best apart",
      text: ofGap((gap) => signed(score, gap.difference)), act: ({ model }) => goTo("duel", { model }) },
    ...(subset.studies[score] ? tests : []),
    { title: "Verdict", head: "", kind: "text verdict", text: verdictOf,
      node: (row) => verdictOf(row) && element("span", { class: `pill ${verdictOf(row)}` }, verdictOf(row)) },
  ];
}

function drawLeaderboard(view) {
  const { board, subset, score, model, baseline } = view, study = subset.studies[score];
  const rows = [
    ...standings(view).map((row) => ({ ...row, gap: gapOf(view, row.model, baseline) })),
    ...board.unscored,
  ];
  const intervalOf = (row) => row.model && study?.intervals[row.model.at];
  const markOf = (row) => ({ value: row.model && valueOf(subset, row.model, score), interval: intervalOf(row), kind: "own" });
  const shown = subset.columns.includes(score) ? subset.columns : [score, ...subset.columns];
  const intervals = [
    { title: `95% interval of ${score}`, head: `95% of ${score}`, kind: "soft apart",
      text: (row) => spanText(score, intervalOf(row), number) },
    rangeColumn("of-score", rows, markOf, false),
  ];
  const columns = [
    { title: "#", kind: "soft rank", text: (row) => String(row.rank ?? "–") },
    { title: "Model", kind: "name", text: (row) => (row.model ?? row).label, node: (row) => (row.model ?? row).short,
      hint: (row) => (row.model ?? row).label, act: (row) => (row.model ? choose({ model: row.model }) : goTo("scored")) },
    ...shown.map((name) => scoreColumn(view, name)),
    ...(study ? intervals : []),
    ...(rows.length > 1 ? gapColumns(view, rows) : []),
  ];
  const onRow = (row) => row.model && choose({ model: row.model });
  const title = `Ranking by ${score} on ${subset.name}`;
  fill("leaderboard", dataTable({ title, columns, rows, isChosen: (row) => row.model === model, onRow }));
  const box = byId("leaderboard").querySelector(".scroll");
  box.classList.toggle("tight", box.scrollWidth > box.clientWidth); // the numbers matter more than their pictures
  fill("subset-about", subset.about && glossary([[subset.name, subset.about]]));
  fill("footnote", board.footnote.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part)));
  fill("method", "Click a heading to rank by it, or a score to see its tracks. ", study ? methodWords(view, study) : noStudyNote(view));
}

function methodWords({ board, baseline }, { comparisons }) {
  return [
    `Intervals come from resampling whole ${board.unit}s. `,
    comparisons > 0 && `Gaps are to ${baseline.short}, and are paired by ${board.unit}. `,
    comparisons > 1 && "Their intervals and p hold for one pair alone; " +
      `the corrected p allows for all ${comparisons} pairs of models, by Holm's method. `,
    comparisons > 0 && `Unclear: the corrected p is ${report.level} or more, so the gap may be luck.`,
  ];
}

function drawProvenance({ board }) {
  const groups = d3.groups(board.models, (one) => `${one.signature}\n${one.coverage}`);
  const about = (name, text, kind) => element("p", { class: kind }, bold(name), text);
  fill("provenance",
    groups.map(([text, models]) => about(models.map((one) => one.label).join(", "), element("code", {}, `\n${text}`))),
    board.failed.map(([name, cause]) => about(name, ` failed: ${cause}`, "failed")),
    board.models.flatMap((one) => one.warnings.map((warning) => about(one.name, `: ${warning}`, "soft"))));
}
