"""The two ways work stops early."""


class BayesBrushError(ValueError):
    """Input that cannot be used. The message is one sentence for the user, and names the cause."""


class Cancelled(Exception):
    """The work was cancelled from outside."""
