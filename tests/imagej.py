"""Opening files with ImageJ's own reader."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

JAR = Path("/usr/share/java/ij.jar")
needs_imagej = pytest.mark.skipif(not (JAR.is_file() and shutil.which("javac")), reason="ImageJ or a JDK is absent")


def open_in_imagej(*paths):
    """For each file: its calibration and first slice label, and its (T, Z, C, H, W) values as "pixels"."""
    command = [
        "java",
        "-Djava.awt.headless=true",
        "-Dfile.encoding=UTF-8",
        "-cp",
        JAR,
        Path(__file__).with_name("Describe.java"),
    ]
    lines = subprocess.run([*command, *paths], capture_output=True, check=True, encoding="utf-8").stdout.splitlines()
    found = [json.loads(line) for line in lines if line.startswith("{")]
    for path, facts in zip(paths, found, strict=True):
        facts["pixels"] = np.fromfile(f"{path}.values", ">f4").reshape(facts["shape"])
    return found
