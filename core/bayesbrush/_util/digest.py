"""A short name for some facts, by which they can be compared later."""

import hashlib


def digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()[:24]
