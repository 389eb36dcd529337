"""How a benchmark's truth is read, and what it means."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.protocol.clips import Clip, White
from ray_eval.protocol.truth.catalogue import Catalogue, Selection
from ray_eval.protocol.truth.objects import ObjectRule, as_listed, in_first_frame
from ray_eval.protocol.truth.scored_frames import FrameRule, every_frame
from ray_eval.storage import Tree


@dataclass(frozen=True)
class Truth:
    read: Callable[[Tree, Selection], Catalogue]
    split: str | None  # the default; None if it has no splits
    objects: ObjectRule = in_first_frame  # for masks of ids whose index lists none
    scored_frames: FrameRule = every_frame
    white: White = White.BACKGROUND
    may_be_withheld: bool = True  # whether a video with one true mask is taken for a server's, not for an image
    open: Callable[[str, str], Tree] = storage.open_tree  # from a URI and a folder for converted files
    void: int = 0  # an id that the user has marked as cut out of both masks

    def settled(self, clip: Clip) -> Clip:
        """Return the clip with its objects, and the meaning of 255, decided. Raises TruthError."""
        if clip.withheld and not self.may_be_withheld:
            clip = replace(clip, withheld=False)
        if clip.values != "ids":
            if self.void and clip.sources:
                raise InputError(f"the truth of {clip.video} is binary masks, and --void needs one of ids. Drop it.")
            return clip
        clip = replace(clip, white=self.white, void=self.void)
        return self.objects(clip) if clip.objects is None else as_listed(clip)
