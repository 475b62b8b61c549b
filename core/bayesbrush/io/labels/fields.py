"""Finding which field of a file's outlines gives their classes."""

import re
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, listed
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.io.labels.outlines import Outline, field_text

# Each group of names is likelier than the next. They are compared in lower case, without spaces or underscores.
_USUAL_NAMES = (
    r"(class|classification|label|category|landcover|landuse|lulc|lc|cover|klasse|classe|clase)(name|type)?",
    r"(class|label|category|landcover|landuse|lulc|lc|cover)(id|code|value|num|no)",
)
_NUMBER_NAMES = r"(class|label|category|lc|c|mc)?(id|code|value|num|no)"
_BOOKKEEPING = ("objectType", "object_type", "isLocked", "excluded")
_MOST_UNREPEATED = 8  # more outlines than this, each with its own value, are being numbered and not classed


class ClassFieldNeeded(BayesBrushError):
    """The user must choose among `class_fields`."""


def candidate_fields(outlines: list[Outline]) -> dict[str, list[str]]:
    """The fields whose values could be classes, with those values, the likeliest field first."""
    values: dict[str, dict[str, str]] = {}
    for outline in outlines:
        for name, value in outline.fields.items():
            if name not in _BOOKKEEPING and (text := field_text(value)):
                values.setdefault(name, {}).setdefault(comparable(text), text)
    fields = {
        name: list(texts.values())
        for name, texts in values.items()
        if len(texts) <= len(CLASS_IDS) and not any(re.fullmatch(r"-?\d+\.\d+", text) for text in texts)
    }
    return {name: fields[name] for name in sorted(fields, key=lambda name: _rank(name, fields[name]))}


def _rank(name: str, values: list[str]) -> tuple[int, bool]:
    group = next((n for n, usual in enumerate(_USUAL_NAMES) if re.fullmatch(usual, _plain(name))), len(_USUAL_NAMES))
    if len(values) == 1:
        group = max(group, len(_USUAL_NAMES) - 1)  # a field that never varies is seldom the one
    return group, all(is_whole_number(value) for value in values)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def is_whole_number(text: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,9}", text) is not None


def class_field(path: Path, outlines: list[Outline], chosen: str | None) -> str | None:
    """The field that gives the classes. None means that there is none, and the whole file is one class."""
    fields = candidate_fields(outlines)
    if chosen:
        every = list(dict.fromkeys(name for outline in outlines for name in outline.fields))
        for name in sorted(every, key=lambda name: name != chosen):
            if comparable(name) == comparable(chosen):
                return name
        raise ClassFieldNeeded(f"{path.name} has no field “{chosen}”; it has {', '.join(every) or 'none'}.")
    if not fields:
        return None
    ranks = {name: _rank(name, values) for name, values in fields.items()}
    if (best := min(ranks.values()))[0] < len(_USUAL_NAMES):
        likely = [name for name in fields if ranks[name] == best]
    else:
        varied = [name for name, values in fields.items() if len(values) > 1] or list(fields)
        likely = [name for name in varied if len(fields[name]) < len(outlines) or len(outlines) <= _MOST_UNREPEATED]
        likely = [name for name in likely if not ranks[name][1]] or likely
    if len(likely) != 1:
        shown = "; ".join(
            f"{name} ({listed(values[:3])}{', …' if values[3:] else ''})" for name, values in fields.items()
        )
        raise ClassFieldNeeded(f"Choose the class field of {path.name} (--class-field) from these: {shown}.")
    return likely[0]


def class_numbers(outlines: list[Outline], name_field: str) -> dict[str, int]:
    """Each class's id by its comparable name, where another field numbers the classes consistently."""
    named = [outline for outline in outlines if field_text(outline.fields.get(name_field))]
    for field in candidate_fields(named):
        if re.fullmatch(_NUMBER_NAMES, _plain(field)):
            pairs = {(comparable(field_text(o.fields[name_field])), field_text(o.fields.get(field))) for o in named}
            numbers = {name: int(text) for name, text in pairs if is_whole_number(text) and int(text) in CLASS_IDS}
            if len(set(numbers.values())) == len(pairs):
                return numbers
    return {}
