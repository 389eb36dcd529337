// Scores by the words that tracks were asked for with. They are those of the whole, in its first score.

function drawWording(view) {
  const { board, model } = view, { wording } = board, [subset] = board.subsets;
  byId("wording").hidden = !wording;
  if (!wording) return;
  const [ranked] = subset.choices, { score } = wording, whole = { ...view, subset, score: ranked };
  const leadingTo = (kind, name) => ({ subset, score: ranked, only: `${kind}:${name}` });
  const groupsOf = (kind) => d3.groups(wording.models.flatMap((own) => own[kind]), ({ name }) => name)
    .map(([name, [first]]) => ({
      title: name, head: [element("small", {}, counted(first.tracks, "track")), name],
      valueOf: (one) => wording.models[one.at][kind].find((group) => group.name === name)?.value,
      changesFor: () => leadingTo(kind, name),
    }));
  const usualOf = (one) => (score === ranked ? valueOf(subset, one, score) : null);
  const byKind = (kind, title) => groupsOf(kind).length > 0 && element("div", {},
    element("h3", {}, title), heatTable(whole, `${score} ${title.toLowerCase()}`, groupsOf(kind), usualOf, { score }));
  fill("wording-title", `${score} by wording${board.subsets.length > 1 ? `, on ${subset.name}` : ""}`);
  fill("wording-tables", byKind("length", "By length"), byKind("targets", "By number of targets"));

  const rows = wording.models[model.at].word, show = ({ name }) => showTracks(leadingTo("word", name));
  const columns = [
    { title: "Word", kind: "name", text: ({ name }) => name, act: show },
    { title: "Tracks", kind: "soft", text: ({ tracks }) => String(tracks) },
    { title: score, kind: "best", text: ({ value }) => number(score, value) },
    { title: "Corrected p", kind: "soft", text: ({ p }) => pText(p) },
  ];
  const title = `Words that go with failure for ${model.short}`;
  fill("failing-words", board.texts.some(Boolean) && [
    element("h3", {}, title),
    rows.length ? dataTable({ title, columns, rows, onRow: show }) : note("None does so by more than luck."),
  ]);
}
