"""Reading what a run wrote, and stopping one part-way."""

import csv

import pytest

from bayesbrush._util.errors import Cancelled
from bayesbrush._util.threads import Monitor, monitored
from bayesbrush.analysis import Analysis
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import run_batch


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name="image"):
    return [row[name] for row in table(path)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def run_until(share, project, inputs, output):
    """Cancel once this share is done."""
    monitor = Monitor(lambda done: done >= share and monitor.cancelled.set())
    with monitored(monitor), pytest.raises(Cancelled):
        run_batch(Analysis.open(project), inputs, output, Options())
