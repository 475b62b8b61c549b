"""A project, its images and its fit: the one way to a model, a map or a figure."""

from bayesbrush.analysis.snapshot import Analysis

__all__ = ["Analysis"]
