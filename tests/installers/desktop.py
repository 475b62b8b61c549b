"""A virtual screen, and a user who has only its mouse, its keyboard and its windows' titles."""

import os
import subprocess
import time

TOOLS = {"Xvfb": "Debian's xvfb", "xdotool": "Debian's xdotool", "openbox": "Debian's openbox"}
_PATIENCE = 90  # seconds


def wait_for(condition, what):
    """Another program gives no signal to wait on."""
    end = time.monotonic() + _PATIENCE
    while not (found := condition()):
        assert time.monotonic() < end, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found


class Desktop:
    def __init__(self, display):
        self.display = display

    def do(self, *words):
        environment = os.environ | {"DISPLAY": self.display, "LC_ALL": "C.UTF-8"}
        return subprocess.run(["xdotool", *map(str, words)], env=environment, capture_output=True, text=True).stdout

    def titles(self):
        windows = self.do("search", "--onlyvisible", "--name", ".").split()
        return {self.do("getwindowname", window).strip(): window for window in windows}

    def find(self, ending):
        return next((window for title, window in self.titles().items() if title.endswith(ending)), None)

    def window(self, ending):
        """Waits for the one whose title ends so."""
        return wait_for(lambda: self.find(ending), f"“{ending}”")

    def repeat(self, window, words, until, what):
        """A window has its title before it is ready for the mouse and the keyboard."""

        def tried():
            self.do("windowactivate", window, *words, "sleep", 1)
            return until()

        wait_for(tried, what)

    def add_a_sample_and_save(self, project_name):
        saved, changed = f"{project_name} – BayesBrush", f"{project_name} • – BayesBrush"
        window = self.window(saved)
        self.repeat(window, ["mousemove", 683, 300, "click", 1], lambda: self.find(changed), "a sample")
        self.repeat(window, ["key", "ctrl+s"], lambda: self.find(saved), "the project to be saved")

    def quit(self):
        self.repeat(self.window("BayesBrush"), ["key", "ctrl+q"], lambda: not self.find("BayesBrush"), "it to close")
