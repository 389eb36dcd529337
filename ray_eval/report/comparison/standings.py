"""All that a comparison finds from the stored scores, before it is put into any form."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ray_eval.report.comparison.columns import columns_of
from ray_eval.report.comparison.contests import Contest, gather, only
from ray_eval.report.comparison.groups import globs_by_group, with_groups
from ray_eval.report.comparison.main_table import left_out
from ray_eval.report.comparison.published import PublishedModel, read_published
from ray_eval.report.comparison.ranking import Ranking, rank_all
from ray_eval.report.comparison.regressions import Regression, dropped_baseline, regressions_of, require_usable
from ray_eval.report.comparison.sources import Source

log = logging.getLogger("ray_eval")


@dataclass(frozen=True)
class Standings:
    contests: list[Contest]
    rankings: list[Ranking]
    is_job: bool
    published: list[PublishedModel]
    regressions: list[Regression] | None  # None if they were not looked for

    @property
    def caveats(self) -> list[str]:
        return list(dict.fromkeys(line for ranking in self.rankings for line in ranking.contest.caveats))


def standings_of(
    sources: Sequence[Source],
    *,
    scores: Sequence[str] = (),
    subset: str | None = None,
    baseline: str | None = None,
    models: Collection[str] = (),
    groups: Sequence[str] = (),
    published: Sequence[str] = (),
    fail_if_worse: float | None = None,
) -> Standings:
    """The options are the command's, as it spells their values."""
    if fail_if_worse is not None:
        require_usable(fail_if_worse, baseline)
    globs = globs_by_group(groups)
    contests = only(with_groups(gather(sources), globs), models)
    rankings, regressions = rank_all(contests, scores, subset, baseline), None
    if fail_if_worse is not None and baseline is not None:
        regressions = regressions_of(columns_of(contests, rankings), baseline, fail_if_worse)
        regressions += dropped_baseline(sources, contests, baseline)
        for note in left_out(contests, rankings):
            log.warning("--fail-if-worse does not judge every run. %s", note)
    is_job = any(source.job for source in sources)
    return Standings(contests, rankings, is_job, read_published(published, rankings), regressions)
