"""How soon the overlay follows a stroke or the reject slider, and how long the window ever stalls.

Given a checkout of release 1.0 with its own environment, it measures that too, in turns, and prints the ratios.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from photos import hardware

HERE = Path(__file__).parent
CASES = ("auto,2,4", "auto,24,4", "mixture,2,4", "mixture,24,4", "auto,0.1,239")


def measure(python, checkout, case):
    """In a new process, so that no run warms another's caches."""
    command = [python, HERE / "latency_case.py", checkout, *case.split(",")]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, nargs="?", help="the checkout, after `uv sync` in it")
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="MODEL,MEGAPIXELS,CLASSES")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    versions = {"now": (sys.executable, HERE.parents[1])}
    if release := arguments.release:
        versions["1.0"] = next(release.glob(".venv/*/python"), release / ".venv/Scripts/python.exe"), release
    print(hardware())
    for number, case in enumerate(arguments.cases):
        runs = [{name: measure(*where, case) for name, where in versions.items()} for _ in range(arguments.repeats)]
        figures = list(runs[0]["now"])
        if number == 0:
            print(f"\n| Milliseconds | {' | '.join(figures)} |\n{'|---' * (len(figures) + 1)}|")
        cells = []
        for figure in figures:
            seconds = {name: statistics.median(run[name][figure] for run in runs) for name in versions}
            ratio = f" ({seconds['1.0'] / seconds['now']:.1f}× of {1000 * seconds['1.0']:,.0f})" if release else ""
            cells.append(f"{1000 * seconds['now']:,.0f}{ratio}")
        print("| `{}`, {} megapixels, {} classes | {} |".format(*case.split(","), " | ".join(cells)), flush=True)


if __name__ == "__main__":
    main()
