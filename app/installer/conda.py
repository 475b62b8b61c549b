"""The packages that conda.toml pins, as their makers packed them."""

import json
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from installer.tools import HERE, run


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    # In micromamba's cache, so only to be read. An installed copy would have the builder's own paths written into it.
    folder: Path


def fetch(group: str, subdir: str) -> list[Package]:
    """`subdir` is conda's name for a system, such as win-64."""
    pins = tomllib.loads((HERE / "conda.toml").read_text("utf-8"))[group][subdir]
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "packages")
        options = "--yes", "--quiet", "--no-deps", "--no-pyc", "--override-channels", "--channel", "conda-forge"
        run("env", "CONDA_OVERRIDE_WIN=10", "micromamba", "create", *options, "--platform", subdir, "-p", prefix, *pins)
        records = [json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    return [Package(record["name"], record["version"], Path(record["extracted_package_dir"])) for record in records]
