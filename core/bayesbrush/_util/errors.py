"""The two ways work stops early."""


class BayesBrushError(ValueError):
    """Input that cannot be used. The message is one sentence for the user, and names the cause.

    It is a `ValueError`. Whatever raised it has changed nothing, but for a run, which keeps its finished images.

    Examples
    --------
    >>> try:
    ...     read_image("absent.png")
    ... except BayesBrushError as error:
    ...     print(error)
    absent.png does not exist.
    """


class Cancelled(Exception):
    """The work was cancelled from outside."""
