"""YAML in which every scalar stays text, so that names like 0001, 1e5, no and 2024-01-01 survive."""

from typing import Any

from ray_eval.errors import InputError
from ray_eval.storage.text import decode

# Aliases share one value, but whatever walks or prints the document pays for each use.
_MOST_ALIASED_CHARACTERS = 16_000_000


class Entries(dict[str, Any]):
    """A mapping that knows its keys' lines, for messages."""

    line: int
    lines: dict[str, int]

    def __repr__(self) -> str:
        """Return the keys alone: reprlib, which shortens values for messages, would first print this class whole."""
        return f"{{{', '.join(f'{key}: ...' for key in self)}}}"


def load(data: bytes, where: str) -> Any:
    """Return the document as strings, lists and Entries. `<<` merges other mappings in."""
    import yaml

    class Loader(yaml.BaseLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            entries, merged = Entries(), []
            entries.line, entries.lines = node.start_mark.line + 1, {}
            for key_node, value_node in node.value:
                key, line = key_node.value, key_node.start_mark.line + 1
                if not isinstance(key, str):
                    raise InputError(f"{where}, line {line}: a key is not plain text. Quote values that start with {{.")
                value = self.construct_object(value_node, True)
                if key in entries:
                    raise InputError(f"{where}, line {line}: the key {key} is given twice. Remove one.")
                others = value if isinstance(value, list) else [value]
                if key == "<<" and all(isinstance(other, Entries) for other in others):
                    merged += others
                else:
                    entries[key], entries.lines[key] = value, line
            for other in merged:
                for key in [key for key in other if key not in entries]:
                    entries[key], entries.lines[key] = other[key], other.lines[key]
            return entries

    text = decode(data, where)
    try:
        document = yaml.load(text, Loader)
        length = _written_out_length(document, {})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with spaces, and quote values that start with { or hold a colon and a space."
        if "\xa0" in text:
            advice = "The file holds non-breaking spaces, as text copied from a page may. Replace them with plain ones."
        raise InputError(f"{where}, line {line}: this is not valid YAML ({error.problem}). {advice}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{where} is not valid YAML: it holds control characters or is nested too deeply.") from None
    if length > len(text) + _MOST_ALIASED_CHARACTERS:
        raise InputError(
            f"{where} has aliases that multiply to more than {_MOST_ALIASED_CHARACTERS} characters. "
            "Do not put aliases (*name) inside values that are themselves aliased."
        )
    return document


def _written_out_length(value: Any, known: dict[int, int]) -> int:
    """Return about how long a value would be without aliases. `known` has the answers so far, by identity."""
    if not isinstance(value, list | dict):
        return len(value or "") + 1
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        known[id(value)] = 1 + sum(_written_out_length(part, known) for part in parts)
    return known[id(value)]
