"""Numbers and lists as people type them, on the command line and in the window."""

import re

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable

Rows = tuple[tuple[float, ...], ...]


def parse_number(text: str) -> float:
    """A number with either decimal mark."""
    return float(text.replace(",", ".").replace("−", "-"))


def numbers(text: str) -> tuple[float, ...]:
    """Split at spaces or semicolons if there are any, so that a decimal comma survives, and otherwise at commas."""
    spaced = re.split(r",?[\s;]+", text.strip())
    try:
        return tuple(map(parse_number, spaced if len(spaced) > 1 else spaced[0].split(",")))
    except ValueError as error:
        raise BayesBrushError(f"“{text}” is not a list of numbers.") from error


def rows(text: str) -> Rows:
    """Rows of numbers, with a slash or a new line between them."""
    found = tuple(numbers(line) for line in re.split(r"[/\n]", text) if line.strip())
    if len({len(row) for row in found}) != 1:
        raise BayesBrushError(f"Every row of “{text}” must have as many numbers.")
    return found


def rows_as_text(found: Rows) -> str:
    return " / ".join(" ".join(f"{value:.6g}" for value in row) for row in found)


def channels(text: str, names: tuple[str, ...]) -> tuple[int, ...]:
    """Numbers from 1, ranges such as 1-7, or names."""
    known = [comparable(name) for name in names]
    chosen: list[int] = []
    for part in filter(None, map(comparable, re.split("[,;]", text))):
        if span := re.fullmatch(r"(\d+)(?: ?[-–] ?(\d+))?", part):
            first, last = int(span[1]), int(span[2] or span[1])
            if not 1 <= first <= last <= len(names):
                raise BayesBrushError(f"The channels are numbered from 1 to {len(names)}, so “{part}” cannot be used.")
            chosen += range(first, last + 1)
        elif part in known:
            chosen.append(known.index(part) + 1)
        else:
            raise BayesBrushError(f"“{part}” is not a channel number, a range such as 1-3, or a channel's name.")
    return tuple(chosen)


def number(text: str) -> float:
    """With a decimal point or a decimal comma."""
    try:
        return parse_number(text.strip())
    except ValueError as error:
        raise BayesBrushError(f"“{text}” is not a number.") from error


def amount(text: str) -> float:
    """A number that may well be in the thousands, so that a comma before three digits could mean either."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed := text.strip()):
        decimal, whole = typed.replace(",", "."), typed.replace(",", "")
        raise BayesBrushError(f"“{typed}” could mean {decimal} or {whole}, so type one of those.")
    return number(text)


def whole_if_possible(value: float) -> float:
    return int(value) if value.is_integer() else value


def assignments(text: str) -> list[tuple[str, str]]:
    """The two sides of each NAME=NUMBERS. A name may itself hold a bar or an equals sign; the numbers cannot."""
    found, pending = [], ""
    for part in re.split(r"[|\n]", text):
        name, equals, values = (pending + part).rpartition("=")
        if equals:
            found.append((name.strip(), values))
        pending = "" if equals or not values.strip() else f"{values}|"
    return [*found, ("", pending)] if pending else found
