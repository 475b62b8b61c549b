import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_script_redraws_every_picture_in_the_manual(tmp_path):
    at_home = os.environ | {"HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, ROOT / "docs/screenshots.py", tmp_path], env=at_home, check=True, timeout=300)
    assert {path.name for path in tmp_path.glob("*.png")} == {path.name for path in ROOT.glob("assets/screenshots/*")}
