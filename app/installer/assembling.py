"""The steps that both downloads share, once their Python is in place."""

from collections.abc import Iterable
from pathlib import Path

from installer import conda
from installer.notices import require_known, write_notices
from installer.pruning import prune
from installer.runtime import Runtime, compile_bytecode, install_bayesbrush
from installer.tools import announce


def fill(runtime: Runtime, shipped: Iterable[conda.Package], work: Path) -> None:
    announce("Installing the locked packages")
    install_bayesbrush(runtime, work)
    announce("Gathering the licences")
    write_notices(runtime, shipped)
    prune(runtime)
    require_known(runtime.folder)
    announce("Compiling")
    compile_bytecode(runtime)
