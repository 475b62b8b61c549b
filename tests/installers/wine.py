"""A new Windows user under Wine, with stand-ins for what Windows 10 has and Wine 8 lacks. None of these is shipped."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from installer import conda
from installer.runtime import WINDOWS, copy_from

_GCC = "x86_64-w64-mingw32-gcc"
TOOLS = {"wine": "Debian's wine and wine64", _GCC: "Debian's gcc-mingw-w64-x86-64-win32"}
USER = "Zoé du Pré"  # Wine's shortcuts hold only Western letters
_COLOUR_PROFILES = "CloseColorProfile", "GetColorProfileFromHandle", "OpenColorProfileW", "WcsCreateIccProfile"
_SITE_CUSTOMIZE = """
import asyncio, time
# Under Wine 8, the usual loop can sleep through a call from another thread, and Zarr then waits for ever.
asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
# Windows' clock ticks 64 times a second. Dask waits for two readings to agree, which Wine's never do.
time.time = lambda fine=time.time: int(fine() * 64) / 64
"""


def allow_for_wine(runtime):
    (runtime.site_packages / "sitecustomize.py").write_text(_SITE_CUSTOMIZE)


class Wine:
    def __init__(self, prefix, display):
        self.prefix = prefix
        # Neither .NET nor a browser is fetched, the host's menus are left alone, and a crash opens no debugger.
        absent = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe,wbemprox="
        # Wine has its own versions of these, which would hide a lack of them in the installer.
        ours = "concrt140,msvcp140,msvcp140_1,msvcp140_2,vcomp140,vcruntime140,vcruntime140_1=n"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(prefix.parent),
            "USER": USER,
            "DISPLAY": display,
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"{absent};{ours};ucrtbase,mscms=n,b",
        }

    def create(self):
        for name in ("Desktop", "Documents"):  # Wine links to these
            (self.prefix.parent / name).mkdir(parents=True)
        self.run("winecfg", "-v", "win10")
        self.wait()
        system, packages = self.prefix / "drive_c/windows/system32", conda.fetch("wine", WINDOWS.subdir)
        copy_from(packages, ["ucrtbase.dll", "Library/bin/icuuc[0-9]*.dll", "Library/bin/icudt[0-9]*.dll"], system)
        # Windows' own ICU has no version in its names.
        [icu] = system.glob("icuuc[0-9]*.dll")
        converters = set(re.findall(rf"\0((?:ucnv|UCNV)_\w+)_{icu.stem[-2:]}(?=\0)", icu.read_text("latin-1")))
        _write_library(system / "icuuc.dll", {name: f"{icu.stem}.{name}_{icu.stem[-2:]}" for name in converters})
        _write_library(system / "bcryptprimitives.dll", {"ProcessPrng": "advapi32.SystemFunction036"})
        _write_library(system / "mscms.dll", dict.fromkeys(_COLOUR_PROFILES, "fail"))

    @property
    def home(self):
        return self.prefix / "drive_c/users" / USER

    def _named(self, path):
        drive = self.prefix / "drive_c"
        return (f"C:/{path.relative_to(drive)}" if path.is_relative_to(drive) else f"Z:{path}").replace("/", "\\")

    def start(self, *command, folder=None):
        """Its output goes to a pipe, as Windows Python under Wine cannot start with a file in that place."""
        words = [self._named(word) if isinstance(word, Path) else word for word in command]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(["wine", *words], cwd=folder, env=self.environment, **streams)

    def run(self, *command, folder=None, status=0):
        process = self.start(*command, folder=folder)
        output = process.communicate()[0].decode(errors="replace")
        assert process.returncode == status, output
        return output

    def registry(self):
        """The user's whole registry, as text."""
        self.wait()
        return (self.prefix / "user.reg").read_text()

    def honour_associations(self):
        """Wine reads them only from the machine's keys."""
        for key in (".bbrush", "BayesBrush.Project"):
            self.run("reg", "copy", rf"HKCU\Software\Classes\{key}", rf"HKLM\Software\Classes\{key}", "/s", "/f")

    def wait(self):
        """Until every program of this user has ended."""
        subprocess.run(["wineserver", "--wait"], env=self.environment, check=True)

    def end(self):
        subprocess.run(["wineserver", "--kill"], env=self.environment)
        shutil.rmtree(self.prefix)


def _write_library(path, exports):
    """Each name leads to a function in another library, or to `fail`."""
    listing = path.with_suffix(".def")
    listing.write_text("\n".join(["EXPORTS", *(f"{name} = {target}" for name, target in exports.items())]))
    command = _GCC, "-shared", "-nostdlib", "-Wl,--entry,0", listing, "-xc", "-", "-o", path
    subprocess.run(command, input=b"int fail(void) { return 0; }", check=True)
