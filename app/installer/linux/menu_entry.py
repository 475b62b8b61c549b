"""What `add-to-menu` runs: a menu entry, the type of .bbrush files and a command, for this user alone."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

_TYPE = "application/x-bayesbrush-project"
_TYPE_FILE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_TYPE}">
    <comment>BayesBrush project</comment>
    <icon name="bayesbrush"/>
    <glob pattern="*.bbrush"/>
  </mime-type>
</mime-info>
"""


def desktop_entry(program: Path) -> str:
    # The command is quoted for a shell-like reader, and that again for the file's own escapes.
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", str(program)).replace("\\", "\\\\").replace("%", "%%")
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        "Name=BayesBrush",
        "Comment=Classify the pixels of images",
        f'Exec=/bin/sh "{quoted}" %F',  # GLib looks for the first word before it undoes %%
        "Icon=bayesbrush",
        "Categories=Science;ImageProcessing;",
        f"MimeType={_TYPE};",  # no image types, or some desktops would open every photo here
        "StartupWMClass=BayesBrush",
    )
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser("add-to-menu", description="Add BayesBrush to your menu.")
    parser.add_argument("--remove", action="store_true", help="take it out again")
    remove = parser.parse_args().remove
    runtime, data = Path(__file__).parent, Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    program, command = runtime.parent / "bayesbrush", Path.home() / ".local/bin/bayesbrush"
    files = {
        data / "applications/bayesbrush.desktop": desktop_entry(program),
        data / "mime/packages/bayesbrush.xml": _TYPE_FILE,
        data / "icons/hicolor/scalable/apps/bayesbrush.svg": (runtime / "icon.svg").read_text("utf-8"),
    }
    # A command of that name from pip or pipx stays. One that an archive made is ours, even if the folder has moved.
    if command.is_symlink() and (not command.exists() or command.resolve().with_name(runtime.name).is_dir()):
        command.unlink()
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if remove:
            path.unlink(missing_ok=True)
        else:
            path.write_text(text, "utf-8")
    if not remove and not command.exists():
        command.parent.mkdir(parents=True, exist_ok=True)
        command.symlink_to(program)
    for tool, folder in ("update-mime-database", "mime"), ("update-desktop-database", "applications"):
        if shutil.which(tool):  # a desktop that reads its index has it
            subprocess.run([tool, data / folder], check=True)
    print("BayesBrush is no longer in your menu." if remove else "BayesBrush is in your menu, and opens .bbrush files.")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The menu could not be changed: {error}")
