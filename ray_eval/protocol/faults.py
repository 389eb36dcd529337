"""What can be wrong with a prediction's files and ids, in the words that users read."""

from collections.abc import Sequence

from ray_eval.problems import Problem

MISSING, WRONG_SIZE = "missing predicted frames", "masks of the wrong size"  # two kinds that a truth may explain

TWO_FILES = Problem("files that share a frame", "", "Keep one file per frame.")
TWO_FOLDERS = Problem("folders that share an object id", "", "Keep one folder per object.")
TWO_LAYOUTS = Problem("videos with both masks of ids and a folder per object", "", "Keep one of the two.")
NOT_AN_ID = Problem("object folders whose number is no id", "", "Name them by the truth's ids; 0 is the background.")
SHIFTED = Problem(
    "videos numbered one off from the truth",
    "",
    "Each frame would be scored against its neighbour. Number the files as the truth does.",
)
BY_POSITION = Problem(
    "videos whose files are counted off, while the true frames' numbers have gaps",
    "",
    "Each would be scored against another frame. Name each file after its frame.",
)
MAYBE_BY_POSITION = Problem(
    "videos whose masks may be counted off, while the true frames' numbers have gaps",
    "",
    "If so, the score is wrong: name each mask after its frame.",
)
NO_TRACK = Problem(
    "folders that are named after no track, in videos that lack one",
    "",
    "Check that they are numbered as in the truth.",
)
NO_FRAME = Problem("masks that are named after no frame, and are ignored")
TWO_MASK_FOLDERS = Problem("videos with several folders of masks", "", "Keep one, or name them by their objects' ids.")
WHITE_AND_ONE = Problem("videos whose one object is 255 on one side and an id on the other, read as the same")


def missing(policy: str, whole_folder: bool = False) -> Problem:
    advice = {
        "error": "Add them; or pass --missing zero to score them as failures, --missing empty if the model writes "
        "nothing where it sees nothing, or --missing skip to drop their videos or images.",
        "empty": "They count as empty masks, as --missing empty asks.",
        "zero": "They take the worst score, as --missing zero asks.",
        "skip": "Their videos or images are left out, as --missing skip asks, so the result is partial.",
    }
    detail = "there are no masks in this folder" if whole_folder else ""
    return Problem(MISSING, detail, advice[policy])


def wrong_size(found: Sequence[int], wanted: Sequence[int]) -> Problem:
    return Problem(
        WRONG_SIZE,
        f"{found[1]} x {found[0]}, but the truth is {wanted[1]} x {wanted[0]}",
        "Save them at the truth's size, or pass --resize to scale them by nearest neighbour.",
    )


def id_without_object(found: int, objects: Sequence[int]) -> Problem:
    return Problem(
        "masks with an id that is no object",
        f"id {found}, but the video's highest is {max(objects)}",
        "Use the ids of the first true frame. For proposals, choose the unsupervised benchmark.",
    )


def white_for_several(objects: Sequence[int]) -> Problem:
    return Problem(
        "binary masks, 0 and 255, where the video has several objects",
        f"it has {len(objects)}, with ids up to {max(objects)}",
        "Save each object's id as its pixel value, or one folder per object.",
    )


def too_many_proposals(found: int, limit: int) -> Problem:
    return Problem(
        "masks with too many proposals",
        f"id {found}, but the limit is {limit}",
        f"Keep the best {limit} proposals of each video, numbered from 1.",
    )


def ignored_ids(found: Sequence[int]) -> Problem:
    return Problem("predicted ids that are no object, and are ignored", f"id {', '.join(map(str, found[:8]))}")


def unreadable(error: Exception) -> Problem:
    return Problem("files that cannot be read", str(error))
