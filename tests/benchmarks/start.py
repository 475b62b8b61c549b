"""The processor time until the first screen is painted, against an earlier commit's in the same run.

    uv run python tests/benchmarks/start.py [COMMIT]

Both run on this environment's libraries, in turns, with their bytecode cached. The default is release 2.0.
"""

import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASE_2 = "bfa1116"
RUNS = 15

# It imports nothing ahead of the program, as the order of imports is part of what is measured.
PROGRAM = """
import os, signal, time

def stop():
    print(time.process_time(), time.thread_time(), flush=True)
    os._exit(0)

def when_built(*arguments):  # the last thing that is done before the window is shown
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    def when_shown():
        [window] = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
        window.repaint()
        stop()

    QTimer.singleShot(0, when_shown)

signal.signal = when_built
from bayesbrush_app.cli.main import main
main([])
"""


def start(tree, scratch):
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(tree / part) for part in ("core", "app", "assets")),
        "PYTHONDONTWRITEBYTECODE": "",
        "QT_QPA_PLATFORM": "offscreen",
        "XDG_DATA_HOME": str(scratch),
        "XDG_CONFIG_HOME": str(scratch),
    }
    ended = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, check=True)
    return [float(figure) for figure in ended.stdout.split()]


def main(commit=RELEASE_2):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(["git", "archive", "-o", scratch / "earlier.tar", commit], cwd=ROOT, check=True)
        with tarfile.open(scratch / "earlier.tar") as archive:
            archive.extractall(scratch / "earlier", filter="data")
        pairs = [(start(scratch / "earlier", scratch), start(ROOT, scratch)) for _ in range(RUNS + 1)][1:]
    for place, what in enumerate(("All threads", "The main thread")):
        earlier, now = (statistics.median(pair[side][place] for pair in pairs) for side in (0, 1))
        print(f"{what}: {now:.2f} s, against {earlier:.2f} s at {commit}, a ratio of {now / earlier:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
