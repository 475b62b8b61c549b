"""The release number, which the build reads too."""

__version__ = "3.0.0"
