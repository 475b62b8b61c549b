"""The manual's commands, examples, figures and links."""

import re
import shlex
from pathlib import Path

import pytest

import bayesbrush as bb
from bayesbrush.evaluation.validation import validate
from bayesbrush.model.settings import COVARIANCES, Settings
from bayesbrush.project import edits
from bayesbrush.project.training import Trainer
from bayesbrush_app.examples import example
from bayesbrush_app.wording import percent

ROOT = Path(__file__).parents[2]
COMMANDS = ("demo", "train", "classify", "check", "compare", "change", "evaluate", "report", "figure")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_commands_and_examples_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = [shlex.split(line) for block in blocks(text_of("command-line.md"), "sh") for line in block.splitlines()]
    assert {command[1] for command in commands} == set(COMMANDS) - {"compare", "change"}  # the demo has one image
    for command in commands:
        assert cli(*command[1:])[0] == 0, command
    for page in PAGES:
        for code in blocks(page.read_text("utf-8"), "python"):
            exec(code, {})


def test_every_setting_is_documented_and_is_a_flag(cli):
    flags = cli("train", "--help")[1]
    for name in vars(Settings()):
        assert f"`{name}`" in text_of("python.md")
        assert name in bb.Project.set_settings.__doc__
        assert f"--{name.replace('_', '-')}" in flags


@pytest.mark.parametrize("command", COMMANDS)
def test_every_other_flag_is_documented(cli, command):
    flags = set(re.findall(r"^  (--[a-z-]+)", cli(command, "--help")[1], re.MULTILINE))
    settings = {f"--{name.replace('_', '-')}" for name in vars(Settings())}
    assert flags - settings <= set(re.findall("--[a-z-]+", text_of("command-line.md")))


def test_the_reference_problems_give_the_stated_figures():
    def accuracy(name, estimate, **settings):
        project = edits.change_settings(example(name).project, priors="equal", **settings)
        return percent(validate(Trainer(), project, {}, estimate).confusion(project.loss).accuracy)

    rows = {
        model: [accuracy("gaussians", estimate, model=model) for estimate in ("training", "cross-validation")]
        for model in ("naive", "gaussian", "bayesian", "histogram")
    } | {kind: [accuracy("bands", "test", covariance=kind, components=n) for n in (1, 2, 3)] for kind in COVARIANCES}
    for name, figures in rows.items():
        assert f"| `{name}` | {' | '.join(figures)} |" in text_of("methods.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if heading:
            assert f"# {heading.replace('-', ' ')}\n" in linked.read_text("utf-8").lower(), heading
