from support.scoring import pred, score, truth  # noqa: F401
