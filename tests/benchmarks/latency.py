"""How soon the overlay follows a stroke or the reject slider, and how long the window ever stalls."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from photos import hardware

HERE = Path(__file__).parent
CASES = ("auto,2,4", "auto,24,4", "mixture,2,4", "mixture,24,4", "auto,0.1,239")


def measure(case):
    """In a new process, so that no run warms another's caches."""
    command = [sys.executable, HERE / "latency_case.py", *case.split(",")]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="MODEL,MEGAPIXELS,CLASSES")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(hardware())
    for number, case in enumerate(arguments.cases):
        runs = [measure(case) for _ in range(arguments.repeats)]
        figures = list(runs[0])
        if number == 0:
            print(f"\n| Milliseconds | {' | '.join(figures)} |\n{'|---' * (len(figures) + 1)}|")
        cells = [f"{1000 * statistics.median(run[figure] for run in runs):,.0f}" for figure in figures]
        print("| `{}`, {} megapixels, {} classes | {} |".format(*case.split(","), " | ".join(cells)), flush=True)


if __name__ == "__main__":
    main()
