"""The truth: a list of references, each with its sentences, beside COCO's instances.json."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ray_eval.errors import InputError
from ray_eval.masks import coco_polygons
from ray_eval.masks.coco_polygons import CocoPolygons
from ray_eval.protocol import index_entries
from ray_eval.protocol.clips import Clip, Size, Target
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, ListedVideo, NotInTruth, Wording, as_words
from ray_eval.storage import Tree, json_sieve, text

_INSTANCES = "instances.json"
_DATA_SETS = "refcoco", "refcoco+", "refcocog", "grefcoco", "refclef"  # the folders of a download
_PHOTOS = "images/mscoco/images/train2014", "COCO_train2014_{video:0>12}.jpg"
_AGAIN = "Download the data set again."

Value = TypeVar("Value")
PolygonRule = Callable[[dict[str, Any], str], list[Any]]  # from an annotation and its place, the polygons that count


class Reference(NamedTuple):
    place: str  # in its file, for messages
    image: int
    annotations: tuple[int, ...]  # none where its sentences have no target
    sentences: dict[str, str]  # their words, by id


class Annotation(NamedTuple):
    image: int
    polygons: bytes


def folder_of(name: str, tree: Tree) -> tuple[Tree, Images]:
    """Return the data set's own folder, given that or one above it; and where its photos would be."""
    parent = folder = tree
    while not folder.stat(_INSTANCES):
        found = folders.find_root(folder, {name, _INSTANCES})
        if found is None or not (found.stat(_INSTANCES) or name in folders.names_in(found)[0]):
            raise NotInTruth(f"{tree.uri} has no {name}/{_INSTANCES}. Give --truth that folder, or the one above it.")
        parent, folder = found, found if found.stat(_INSTANCES) else found.subtree(name)
    # The files of refcoco and refcoco+ have the same names, and so do most of their sentences.
    if (other := folder.uri.rpartition("/")[2].removesuffix(".zip")) in _DATA_SETS and other != name:
        raise InputError(f"{folder.uri} is the folder of {other}, not of {name}. Check --truth and the benchmark.")
    return folder, Images(parent.subtree(_PHOTOS[0]), _PHOTOS[1])


def by_split(entries: Any, where: str, is_sifted: bool = False) -> dict[str, list[tuple[str, Any]]]:
    """Return the entries of a file's list by their split, each with its place. Sifting leaves empty ones behind."""
    if not isinstance(entries, list | tuple):
        raise InputError(f"{where} holds no list of references. {_AGAIN}")
    splits = defaultdict(list)
    for number, entry in enumerate(entries, 1):
        if entry or not is_sifted:
            place = f"{where}, entry {number}"
            splits[text.field(entry, "split", str, place)].append((place, entry))
    return splits


def reference(entry: Any, place: str, annotations: tuple[int, ...]) -> Reference:
    sentences: dict[str, str] = {}
    for sentence in text.field(entry, "sentences", list | tuple, place):
        name, words = str(text.field(sentence, "sent_id", int, place)), text.field(sentence, "sent", str, place)
        if name in sentences:
            raise _repeated(name, place)
        sentences[name] = as_words(words)
    return Reference(place, text.field(entry, "image_id", int, place), annotations, sentences)


def polygons(annotation: dict[str, Any], place: str) -> list[Any]:
    """Return its polygons. Points written as pairs are refused here, as they could pass for too short a polygon."""
    found = text.field(annotation, "segmentation", list, place)
    lists = [one for one in found if isinstance(one, list) and one]
    if any(isinstance(one[0], list) for one in lists) or (len(lists) > 2 and all(len(one) == 2 for one in lists)):
        raise InputError(
            f"{place}: in `segmentation`, a polygon is not a flat list of numbers. Write [[x, y, x, ...]]."
        )
    return found


def catalogue(
    folder: Tree, photos: Images, references: Sequence[Reference], split: str, rule: PolygonRule, keeps_overlaps: bool
) -> Catalogue:
    """Return a clip for each image, whose frames are its sentences. Its details name those without a target."""
    sizes, annotations = _read_instances(folder, references, rule)
    by_image, without_target = defaultdict[int, dict[str, bytes]](dict), defaultdict[int, list[str]](list)
    wordings, seen = {}, set[str]()
    for one in references:
        record = _polygons_of(one, sizes, annotations)
        for name, words in one.sentences.items():
            if name in seen:
                raise _repeated(name, one.place)
            seen.add(name)
            by_image[one.image][name] = record
            wordings[str(one.image), name] = Wording(words, len(set(one.annotations)))
        if not one.annotations:
            without_target[one.image] += one.sentences
    videos = []
    for image, records in by_image.items():
        size, details = sizes[image], tuple(without_target[image])
        truth = CocoPolygons(*size, tuple(records.values()), keeps_overlaps)
        clip = Clip(str(image), "/".join(records), (truth,), "binary", (Target("", ""),), size=size, details=details)
        videos.append(ListedVideo([clip]))
    labels = Labels(dict.fromkeys(wordings, ()), wordings=wordings)
    return Catalogue(folder.only([]), videos, split, (), labels, photos)


def _repeated(sentence: str, place: str) -> InputError:
    return InputError(
        f"{place}: sent_id {sentence} is in this split twice, so one prediction would serve two. {_AGAIN}"
    )


def _polygons_of(one: Reference, sizes: Collection[int], annotations: Mapping[int, Annotation]) -> bytes:
    if one.image not in sizes:
        raise InputError(f"{one.place}: image {one.image} is not in {_INSTANCES}. {_AGAIN}")
    for key in one.annotations:
        if key not in annotations or annotations[key].image != one.image:
            raise InputError(f"{one.place}: {_INSTANCES} has no annotation {key} on image {one.image}. {_AGAIN}")
    return b"".join(annotations[key].polygons for key in one.annotations)


def _read_instances(
    folder: Tree, references: Sequence[Reference], rule: PolygonRule
) -> tuple[dict[int, Size], dict[int, Annotation]]:
    """Return the images' sizes and the annotations, by id. Only those that the references name are kept."""
    images, annotations = {one.image for one in references}, {key for one in references for key in one.annotations}
    where = folder.where(_INSTANCES)
    instances = json_sieve.sifted(folder.read(_INSTANCES), where, 3, "id", images | annotations)

    def by_id(kind: str, wanted: set[int], read: Callable[[Any, str], Value]) -> dict[int, Value]:
        found: dict[int, Value] = {}
        for number, entry in enumerate(text.field(instances, f"{kind}s", list, where), 1):
            if entry and (key := text.field(entry, "id", int, f"{where}, entry {number} of `{kind}s`")) in wanted:
                value = read(entry, f"{where}, {kind} {key}")
                if found.setdefault(key, value) != value:
                    raise InputError(f"{where}, {kind} {key}: two different entries have this id. {_AGAIN}")
        return found

    return by_id("image", images, index_entries.frame_size), by_id(
        "annotation", annotations, partial(_annotation, rule)
    )


def _annotation(rule: PolygonRule, entry: dict[str, Any], place: str) -> Annotation:
    try:
        return Annotation(text.field(entry, "image_id", int, place), coco_polygons.record(rule(entry, place)))
    except ValueError as error:
        raise InputError(f"{place}: in `segmentation`, {error}. {_AGAIN}") from None
