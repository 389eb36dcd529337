"""Two protocols under one name: papers score at each image's own size, or at one square size for all images.

The predictions' sizes say which is meant. A model must keep to one, and its result names it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ray_eval.errors import InputError
from ray_eval.scores.frames import Columns

PROTOCOL_COLUMN = "protocol"  # of frames and tracks: one of the numbers below
EITHER, IMAGE, SQUARE = range(3)  # the first is for a missing prediction, and for an image of the square's size

Examples = Mapping[int, str]  # by protocol, the name of a prediction that follows it


@dataclass(frozen=True)
class TwoSizes:
    side: int
    at_image_size: str  # who scores so, in words
    at_square_size: str

    def followed(self, true_sizes: np.ndarray, predicted_sizes: np.ndarray) -> np.ndarray:
        """Return each frame's protocol."""
        tells = predicted_sizes.all(1) & (true_sizes != self.side).any(1)
        return np.where(tells, np.where((predicted_sizes == self.side).all(1), SQUARE, IMAGE), EITHER)

    def name_of(self, examples: Examples, where: str) -> str:
        """Return the name of the protocol that some predictions follow. Raises InputError if they follow both."""
        if IMAGE in examples and SQUARE in examples:
            raise InputError(
                f"{where}: some predictions have their image's size, such as {examples[IMAGE]}, and others are "
                f"{self.side} x {self.side}, such as {examples[SQUARE]}. These are two protocols whose numbers differ, "
                "and a mix follows neither. Make all the predictions in one way."
            )
        return f"{self.side}x{self.side}" if SQUARE in examples else "image"

    def name_for(self, tracks: Columns, where: str) -> str:
        """Return the name of the protocol that a model's tracks follow. Raises InputError if they follow both."""
        protocols, firsts = np.unique(tracks[PROTOCOL_COLUMN], return_index=True)
        name = self.name_of(dict(zip(protocols.tolist(), tracks["track"][firsts], strict=True)), where)
        unsized = (tracks["pixels"] != self.side**2) & (tracks["truth_area"] > 0) & (tracks["missing_frames"] == 0)
        if SQUARE in protocols and unsized.any():
            raise InputError(
                f"{where}: the predictions are {self.side} x {self.side}, but some empty ones have no size, such as "
                f"{tracks['track'][unsized][0]}, so their truth was not resized. Write them out at that size."
            )
        return name

    def note(self, name: str) -> str:
        """Return the words that tell a reader which protocol this is."""
        if name == "image":
            return f"scored at each image's own size, as by {self.at_image_size}"
        return f"scored at {self.side} x {self.side}, as by {self.at_square_size}"
