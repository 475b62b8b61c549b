"""A study's design: the conditions of each image, from a table or from its file's and folders' names."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import msgspec

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, counted, listed
from bayesbrush.io.tables.grid import is_number
from bayesbrush.io.tables.headed import IMAGE, read_headed
from bayesbrush.io.tables.image_names import ImageNames

Conditions = dict[str, str]  # by column


class Design(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where both give a column, the rows overrule the pattern."""

    pattern: str = ""  # such as "{group}_{plant}_*"
    rows: tuple[tuple[str, Conditions], ...] = ()  # each with the name of its image

    def __post_init__(self) -> None:
        if self.pattern:
            _compiled(self.pattern)

    @property
    def columns(self) -> list[str]:
        named = _compiled(self.pattern)[1] if self.pattern else []
        return list(dict.fromkeys([*named, *(name for _, conditions in self.rows for name in conditions)]))


class Assigned(NamedTuple):
    conditions: list[Conditions]  # for each image, with every column
    problems: list[str]  # rows that cannot be used
    notes: list[str]


def design_from(table: Path | None, pattern: str | None) -> Design | None:
    """None if neither is given."""
    if table is None and pattern is None:
        return None
    return Design(pattern or "", read_design(Path(table)) if table else ())


def read_design(path: Path) -> tuple[tuple[str, Conditions], ...]:
    table = read_headed(path, {"image": IMAGE})
    # A column with no heading is a spreadsheet's row numbers, or remarks.
    columns = {name: n for n, name in enumerate(table.header.cells) if name and n != table.columns["image"]}
    if not columns:
        raise BayesBrushError(f"{path.name} needs a column of conditions beside “image”.")
    return tuple(
        (table.required_text(row, "image"), {name: table.text(row, column) for name, column in columns.items()})
        for row in table.rows
    )


def assign(design: Design, images: Sequence[tuple[Path, Sequence[str]]], names: Sequence[str]) -> Assigned:
    """To images as `ImageNames` takes them, which have these `names` in the tables."""
    if not (columns := design.columns):
        return Assigned([{} for _ in images], [], [])
    from_names = [_from_name(design.pattern, path, labels) for path, labels in images]
    from_rows, problems, unused = _from_rows(design, images, names)
    spellings: dict[tuple[str, str], str] = {}

    def spelt(column: str, text: str) -> str:
        """As it was first written, so that "Control" and "control " are one group, as are 1 and 1.0."""
        is_decimal = is_number(text) and not re.fullmatch(r"[1-9]\d{0,2},\d{3}", text)  # "1,500" stays as it is
        plain = " ".join((text.replace(",", ".") if is_decimal else text).split())
        key = str(Decimal(plain).normalize()) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", plain) else comparable(plain)
        return spellings.setdefault((column, key), plain)

    found = [named | given for named, given in zip(from_names, from_rows, strict=True)]
    conditions = [{column: spelt(column, each.get(column, "")) for column in columns} for each in found]
    notes = []
    if design.pattern and (unfit := [name for name, each in zip(names, found, strict=True) if not each]):
        notes.append(f"The pattern {design.pattern} does not fit {counted(len(unfit), 'image')}: {listed(unfit)}.")
    if design.rows and (lacking := [name for name, each in zip(names, from_rows, strict=True) if not each]):
        notes.append(f"The design has no row for {counted(len(lacking), 'image')}: {listed(lacking)}.")
    if unused:
        notes.append(f"The design names {counted(len(unused), 'image')} that the study lacks: {listed(unused)}.")
    return Assigned(conditions, problems, notes)


def _from_rows(
    design: Design, images: Sequence[tuple[Path, Sequence[str]]], names: Sequence[str]
) -> tuple[list[Conditions], list[str], list[str]]:
    """Each image's closest row; the problems; and the names that match no image."""
    index, problems, unused = ImageNames(images if design.rows else []), [], []
    best: dict[int, tuple[tuple[bool, int, bool], Conditions]] = {}
    clashes: dict[int, tuple[bool, int, bool]] = {}
    for name, conditions in design.rows:
        if (match := index.find(name)) is None:
            unused.append(name)
        elif match.is_ambiguous:
            problems.append(
                f"In the design, “{name}” could be {listed([names[n] for n in match.places])}; add its folder."
            )
        else:
            for place in match.places:
                closeness, earlier = best.get(place, ((False, 0, False), conditions))
                if match.closeness > closeness:
                    best[place] = match.closeness, conditions
                elif match.closeness == closeness and [*map(comparable, earlier.values())] != [
                    *map(comparable, conditions.values())
                ]:
                    clashes[place] = closeness
    for place in [place for place, closeness in clashes.items() if best[place][0] == closeness]:
        problems.append(f"The design has two rows for {names[place]}, and they differ.")
        del best[place]
    return [best[place][1] if place in best else {} for place in range(len(images))], problems, unused


def _from_name(pattern: str, path: Path, labels: Sequence[str]) -> Conditions:
    """A pattern with slashes takes in as many of the folders above the file.

    The extension may be left out, and so may the `labels` of a well or a series that follow it.
    """
    if not pattern:
        return {}
    expression, columns = _compiled(pattern)
    folders = path.parts[-1 - len(re.findall(r"[/\\]", pattern)) : -1]
    names = path.stem, path.name, *(f"{path.name} {label}" for label in labels if label)
    found = (expression.fullmatch("/".join([*folders, name])) for name in names)
    return next((dict(zip(columns, match.groups(), strict=True)) for match in found if match), {})


def _compiled(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """And the names of its columns."""
    parts = re.split(r"\{([^{}]+)\}", pattern.replace("\\", "/"))
    texts, columns = parts[::2], [name.strip() for name in parts[1::2]]
    if not columns or len(set(columns)) < len(columns) or not all(texts[1:-1]) or re.search("[{}]", "".join(texts)):
        raise BayesBrushError(
            f"“{pattern}” is not a pattern of names. Put each column in braces once, with what separates it from the "
            "next, as in {group}_{plant}_* or {group}/*."
        )
    literal = ("[^/]*".join(map(re.escape, re.split(r"\*+", text))) for text in texts)
    return re.compile("([^/]+?)".join(literal), re.IGNORECASE), columns
