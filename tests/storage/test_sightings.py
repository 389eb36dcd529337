"""What some work saw of its inputs tells a later run whether they have changed."""

import pytest

from ray_eval import storage
from ray_eval.storage import join

LOOKS = {
    "a listing": lambda tree: tree.list("v"),
    "a loaded folder": lambda tree: tree.loaded(["v"]).list("v"),
    "a file": lambda tree: tree.read("v/0.png"),
}


def seen(place, work, look):
    with storage.witnessed() as witness:
        look(storage.open_tree(place, work))
    return witness.sightings()


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_only_a_change_to_what_was_seen_counts(place, work, look):
    storage.write(join(place, "v/0.png"), b"old")
    sightings = seen(place, work, look)
    storage.write(join(place, "elsewhere/0.png"), b"new")
    assert storage.still_true(sightings) == [True]
    storage.write(join(place, "v/0.png"), b"new")
    assert storage.still_true([*sightings, *seen(place, work, look)]) == [False, True]


@pytest.mark.parametrize("look", [lambda tree: tree.list("w"), lambda tree: tree.names_many([""])])
def test_what_was_absent_is_noticed_when_it_appears(place, work, look):
    storage.write(join(place, "v/0.png"), b"old")
    sightings = seen(place, work, look)
    assert storage.still_true(sightings) == [True]
    storage.write(join(place, "w/0.png"), b"new")
    assert storage.still_true(sightings) == [False]
