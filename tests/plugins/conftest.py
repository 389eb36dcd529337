from support.scoring import pred, refused, score, truth  # noqa: F401
