"""Which of PhraseCut's subsets a phrase belongs to."""

import ast
import contextlib
import math
from dataclasses import dataclass
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.storage import text

_TYPES = {"name": "p_name", "attribute": "p_att+", "relation": "p_rel+", "verbose": "p_verbose"}
_ATTRIBUTE_KINDS = ("color", "shape", "material", "texture", "state", "adj", "noun", "loc", "count", "bad")
_WORD_LISTS = ("coco", "stuff_names", *(f"att_{kind}" for kind in _ATTRIBUTE_KINDS))

LEADING = ("s_small", "s_mid", "s_large", "c20", "c21-100", "c101-500", "c500+")
FURTHER = (
    *("c100", "c500", "a20", "a100", "a200", "a21-100", "a101-200", "a200+", "i_single", "i_multi", "i_many"),
    *_TYPES.values(),
    *("p_att", "p_attm", "p_rel", "p_relm", "p_att_rel", "d_cocotv", "d_notcocotv"),
)
BY_VOCABULARY = ("c_coco", "t_stuff", "t_obj", *(f"a_{kind}" for kind in _ATTRIBUTE_KINDS))


def _rank_meanings(letter: str, what: str, last: int) -> dict[str, str]:
    return {
        **{f"{letter}{limit}": f"{what} is among the {limit} most frequent" for limit in (20, 100, last)},
        f"{letter}21-100": f"{what} ranks 21 to 100 in frequency",
        f"{letter}101-{last}": f"{what} ranks 101 to {last} in frequency",
    }


MEANINGS = {
    "s_small": "the target covers under 2% of the image",
    "s_mid": "the target covers 2% to 20% of the image",
    "s_large": "the target covers over 20% of the image",
    **_rank_meanings("c", "the category", 500),
    "c500+": "the category is not among the 500 most frequent",
    **_rank_meanings("a", "the commonest attribute", 200),
    "a200+": "the phrase has none of the 200 most frequent attributes",
    "i_single": "the phrase names one instance",
    "i_multi": "the phrase names 2 to 4 instances",
    "i_many": "the phrase names 5 or more instances",
    "p_name": "the category alone tells the target apart",
    "p_att+": "an attribute is needed to tell the target apart",
    "p_rel+": "a relation is needed to tell the target apart",
    "p_verbose": "the phrase gives all that is known of the target, as nothing shorter tells it apart",
    "p_att": "the phrase has an attribute",
    "p_attm": "the phrase has two or more attributes",
    "p_rel": "the phrase has a relation to another object",
    "p_relm": "the phrase has two or more relations to other objects",
    "p_att_rel": "the phrase has both an attribute and a relation",
    "d_cocotv": "the image is also in COCO",
    "d_notcocotv": "the image is not in COCO",
    "c_coco": "the category is one of COCO's",
    "t_stuff": "the category is stuff, such as sky or grass",
    "t_obj": "the category is a countable object",
    **{f"a_{kind}": f"the phrase has an attribute of {kind}" for kind in ("color", "shape", "material", "texture")},
    "a_state": "the phrase has an attribute of state or action",
    "a_adj": "the phrase has an attribute on the list of other adjectives",
    "a_noun": "the phrase has an attribute that is a noun",
    "a_loc": "the phrase has an attribute of location",
    "a_count": "the phrase has an attribute of number",
    "a_bad": "the phrase has an attribute that the word lists mark as bad",
}


@dataclass(frozen=True)
class Tagger:
    category_ranks: dict[str, int]
    attribute_ranks: dict[str, int]
    words: dict[str, frozenset[str]]  # empty without --vocabulary

    @classmethod
    def of(cls, counts: Any, where: str, vocabulary: str | None) -> "Tagger":
        return cls(_ranks(counts, "cat", where), _ranks(counts, "att", where), _words(vocabulary) if vocabulary else {})

    @property
    def subsets(self) -> tuple[str, ...]:
        return LEADING + FURTHER + (BY_VOCABULARY if self.words else ())

    def tags(self, task: dict[str, Any], in_coco: bool, place: str) -> tuple[str, ...]:
        """Return all its subsets but the one by size, which needs the drawn mask."""
        structure = text.field(task, "phrase_structure", dict, place)
        name, kind = text.field(structure, "name", str, place), text.field(structure, "type", str, place)
        attributes = [str(word) for word in text.field(structure, "attributes", list, place)]
        relations = len(text.field(structure, "relation_descriptions", list, place))
        instances = len(text.field(task, "instance_boxes", list, place))
        best_attribute = min((self.attribute_ranks.get(word, math.inf) for word in attributes), default=math.inf)
        holds = {
            **_by_rank("c", self.category_ranks.get(name, math.inf), 500),
            **_by_rank("a", best_attribute, 200),
            **{subset: kind == word for word, subset in _TYPES.items()},
            "i_single": instances == 1,
            "i_multi": 2 <= instances <= 4,
            "i_many": instances >= 5,
            "p_att": len(attributes) >= 1,
            "p_attm": len(attributes) >= 2,
            "p_rel": relations >= 1,
            "p_relm": relations >= 2,
            "p_att_rel": len(attributes) >= 1 and relations >= 1,
            "d_cocotv": in_coco,
            "d_notcocotv": not in_coco,
        }
        if self.words:
            stuff = any(word in name for word in self.words["stuff_names"])
            holds |= {"c_coco": name in self.words["coco"], "t_stuff": stuff, "t_obj": not stuff}
            holds |= {f"a_{kind}": not self.words[f"att_{kind}"].isdisjoint(attributes) for kind in _ATTRIBUTE_KINDS}
        return tuple(subset for subset, member in holds.items() if member)


def _by_rank(letter: str, rank: float, last: int) -> dict[str, bool]:
    return {
        **{f"{letter}{limit}": rank <= limit for limit in (20, 100, last)},
        f"{letter}21-100": 20 < rank <= 100,
        f"{letter}101-{last}": 100 < rank <= last,
        f"{letter}{last}+": rank > last,
    }


def _ranks(counts: Any, key: str, where: str) -> dict[str, int]:
    ranks: dict[str, int] = {}
    for rank, entry in enumerate(text.field(counts, key, list, where), 1):
        if not isinstance(entry, list) or not entry:
            raise InputError(f"{where}: entry {rank} of `{key}` is not [word, count]. Download the file again.")
        ranks.setdefault(str(entry[0]), rank)
    return ranks


def _words(uri: str) -> dict[str, frozenset[str]]:
    data, is_python = storage.read(uri), uri.lower().endswith(".py")
    lists = _list_literals(text.decode(data, uri), uri) if is_python else text.json_value(data, uri)
    return {name: frozenset(map(str, text.field(lists, name, list, uri))) for name in _WORD_LISTS}


def _list_literals(source: str, uri: str) -> dict[str, Any]:
    """Return the literals that a Python file assigns at its top level. Nothing in it is run."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{uri} cannot be parsed as Python ({error}). Copy it again.") from None
    literals = {}
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                with contextlib.suppress(ValueError, TypeError):
                    literals[name] = ast.literal_eval(value)
    return literals
