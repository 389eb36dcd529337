// Models by subsets. A board's first subset is the whole, of which the others are parts.

function drawSubsets(view) {
  const { board, score } = view, [whole] = board.subsets;
  const subsets = board.subsets.filter((subset) => subset.choices.includes(score));
  byId("subsets").hidden = subsets.length < 2;
  if (subsets.length < 2) return;
  const usualOf = (model) => valueOf(whole, model, score);
  const groupOf = (subset) => ({
    title: subset.name,
    head: [element("small", {}, counted(subset.videosWithTracks, board.unit)), subset.name],
    about: [subset.about, `Click to rank on ${subset.name}.`].filter(Boolean).join("\n"),
    order: subset === view.subset ? "other" : null,
    actOnHead: () => goTo("ranking", { subset }),
    valueOf: (model) => valueOf(subset, model, score),
    changesFor: () => ({ subset }),
  });
  const sufferer = (subset) => {
    const change = (model) => less(valueOf(subset, model, score), usualOf(model));
    const worst = d3.least(board.models, (model) => signOf(score) * change(model));
    if (!(signOf(score) * change(worst) < 0)) return element("td");
    return element("td", { title: worst.label }, element("span", {}, element("bdi", {}, worst.short)), signed(score, change(worst)));
  };
  const footer = board.models.length > 1 && [element("td", { class: "name" }, "suffers most"), ...subsets.map(sufferer)];
  fill("subsets-title", `${score} by subset`);
  fill("subset-table", heatTable(view, `${score} by subset`, subsets.map(groupOf), usualOf, { footer }));
  const link = (subset, at) => [at > 0 && ", ", action(`about ${subset.name}`, bold(subset.name), () => showTracks({ subset }))];
  const meanings = d3.groups(subsets.filter((subset) => subset !== whole && subset.about), (subset) => subset.about);
  fill("subset-notes", meanings.map(([about, alike]) => element("li", {}, alike.flatMap(link), `: ${about}`)));
}
