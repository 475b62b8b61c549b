"""What both downloads must pass."""

import re
import shutil
from importlib.metadata import distributions

import numpy as np

import bayesbrush as bb
from bayesbrush._util.installation import NOTICES
from installer.runtime import Runtime, install_wheels
from installer.tools import run
from pictures import load

ODD_NAME = "Été 叶 и"
# Files, batches, saving and whole jobs.
SUITE = (
    *("tests/core/io", "tests/core/images", "tests/core/geo", "tests/core/labels", "tests/core/test_runs.py"),
    *("tests/core/test_project_safety.py", "tests/app/test_batch.py", "tests/app/test_batch_inputs.py"),
    *("tests/app/test_batch_measuring.py", "tests/app/test_no_lost_work.py", "tests/app/test_portability.py"),
    *("tests/app/window/test_files.py", "tests/app/window/test_saving.py", "tests/app/window/test_starting.py"),
    *("tests/e2e/test_main_job.py", "tests/e2e/test_stack_job.py"),
)
# Pruning could take a module that only some rare command imports, inside a function.
IMPORT_EVERYTHING = """
import ast, importlib, pathlib
import bayesbrush, bayesbrush_app
lines = {
    ast.unparse(node)
    for package in (bayesbrush, bayesbrush_app)
    for path in pathlib.Path(package.__file__).parent.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_bytes()))
    if isinstance(node, ast.Import | ast.ImportFrom)
}
for line in sorted(lines):
    if "sklearn" not in line:  # only scikit-learn's own calls reach those
        exec(line, {})
for extra in "czifile", "distributed", "h5py", "liffile", "nd2", "pi_heif", "pyogrio", "zarr":
    importlib.import_module(extra)
print("imported", len(lines))
"""


def with_test_tools(installed, folder):
    """A copy of the installed Python, pruned as it is, with pytest and the rest of Qt added."""
    runtime = Runtime(installed.system, shutil.copytree(installed.folder, folder / installed.folder.name))
    (runtime.folder / NOTICES.name).unlink()  # the tests expect a checkout's advice
    shipped = {re.sub(r"[_.]", "-", each.name.lower()) for each in distributions(path=[str(runtime.site_packages)])}
    unused = (f"--prune={name}" for name in ("import-linter", "mypy", "ruff"))
    locked = run("uv", "export", "--locked", "--no-emit-project", "--no-hashes", "--no-annotate", *unused).splitlines()
    wanted = [line for line in locked if line.partition("==")[0] not in shipped - {"pyside6-essentials"}]
    (folder / "tools.txt").write_text("\n".join(wanted))
    install_wheels(runtime, "--reinstall", "-r", folder / "tools.txt")
    return runtime


def assert_same_pixels(project, image, exported):
    """The map that the download exported is the one that this checkout makes."""
    expected = bb.load_project(project).classifier.classify(load(image))
    assert len(np.unique(expected)) > 1
    np.testing.assert_array_equal(load(exported), expected)


def assert_licensed(runtime):
    notices = (runtime.folder / NOTICES.name).read_text("utf-8")
    for needed in ("GNU LESSER GENERAL PUBLIC LICENSE", "Version 2.1", "Apache License", "GCC RUNTIME LIBRARY"):
        assert needed in notices
    for wheel in distributions(path=[str(runtime.site_packages)]):
        assert f"\n  {wheel.name} {wheel.version}\n" in notices
    under_the_gpl = re.compile("readline|x265|pillow_heif|virtualkeyboard|Qt6(Lottie|Quick|WaylandCompositor)", re.I)
    assert not [path for path in runtime.folder.rglob("*") if under_the_gpl.search(path.name)]
