import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PYTEST_QT_API"] = "pyside6"

try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    # A bare Linux lacks Qt's system libraries. The rest of the tests need none of them.
    WITHOUT_QT = f"Qt cannot load: {error}"
    collect_ignore = ["app/window", "e2e"]
else:
    WITHOUT_QT = ""
    pytest_plugins = ["pytestqt.plugin"]


def pytest_terminal_summary(terminalreporter):
    if WITHOUT_QT:
        terminalreporter.write_line(f"The window's tests were left out. {WITHOUT_QT}", yellow=True)


@pytest.fixture
def cli(capsys):
    """Run `bayesbrush` with these arguments, and return its exit status, output and errors."""
    from bayesbrush_app.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def new_user(qtbot, tmp_path, monkeypatch):
    """Makes users, each at a window of their own."""
    from user import users_at

    yield from users_at(qtbot, tmp_path / "home", monkeypatch)


@pytest.fixture
def user(new_user):
    return new_user()
