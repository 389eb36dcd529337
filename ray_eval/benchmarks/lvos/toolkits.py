"""What the official toolkit changed in May 2024: the frames that it scores, and the videos that it calls unseen."""

from dataclasses import dataclass

_UNSEEN_IN_BOTH = (
    "058oeZ2p 49TNsJzk 6mNj04tC 711gAS21 8lxxCA5h FiRTBMg2 FmzvB44A JGG6MrhF K3OUeINk LWVlKBlK N6CONZUW Oj1z5fO0 "
    "R3UJGYwy dtHbJvYy gdqCcvs2 gw84JOqH nfcT3owb pMntJwSQ tAyQIobn v3uNUctx vJ8W2TO5 xpI7xRWN yWnanBID yfzVCnvU "
    "yxCvN6OJ"
)
_UNSEEN_SINCE_2024 = (
    "3bvEjhOT 9NA8c5C3 9RoNInYO 9oLyy7aJ FiQUhyRi IlvtT6D6 LY2zehlH PQfn7XV2 QE1wMR58 Qf9YVXOW SRRojucs YfoFnMgm "
    "ZFqAoImI afoR2rH6 beR0WT11 bwcKqVSN cdzAjcuN eEcUJVBZ m37l7ti1 nwflTTf1 o36i3YWC p9RjdKoh q2HE4zaM rvwT3piq "
    "wrrX6bxv xQZlxhxV"
)
_UNSEEN_UNTIL_2024 = "UtEnRpiP aFytsETk"


@dataclass(frozen=True)
class Toolkit:
    scores_ends: bool  # an object's first and last frames
    unseen: frozenset[str]


CURRENT = Toolkit(False, frozenset(f"{_UNSEEN_IN_BOTH} {_UNSEEN_SINCE_2024}".split()))
OF_2023 = Toolkit(True, frozenset(f"{_UNSEEN_IN_BOTH} {_UNSEEN_UNTIL_2024}".split()))
