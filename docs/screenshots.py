"""Redraws the manual's pictures from the real window: uv run python docs/screenshots.py [FOLDER]"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path[:0] = str(ROOT / "tests" / "benchmarks"), str(ROOT / "tests")

import made_up_images  # noqa: E402
from session import Session  # noqa: E402

import cells  # noqa: E402
from bayesbrush.evaluation.projection import project_model  # noqa: E402
from bayesbrush.project import edits  # noqa: E402
from bayesbrush.project.objects import ObjectSettings  # noqa: E402
from bayesbrush.project.regions import Region  # noqa: E402
from bayesbrush_app.examples import example  # noqa: E402
from bayesbrush_app.gui.state.study import Request  # noqa: E402
from bayesbrush_app.plots.feature_space import feature_space  # noqa: E402
from bayesbrush_app.plots.figure import encoded  # noqa: E402
from pictures import save  # noqa: E402

_LIGHT_FADES = 3  # seconds, for the pixels that a change of costs lights up


def shoot(session, path, part=None):
    session.settle()
    (part or session.window).grab().save(str(path))


def open_painted(session, path, strokes):
    """`strokes` holds a list of lines for each class's name."""
    workspace = session.workspace
    workspace.saved = workspace.project
    session.window.files.open([path])
    session.settle()
    for class_id, (name, lines) in enumerate(strokes.items(), 1):
        workspace.edit("name", partial(edits.change_category, category_id=class_id, name=name))
        workspace.choose_class(class_id)
        for line in lines:
            session.stroke(*line)
    session.settle()


def tutorial_pictures(session, folder):
    window = session.window
    window.files.open_example("tissue")
    session.settle()
    window.toolbar.opacity.setValue(35)
    shoot(session, folder / "window.png")

    window.loss.times.setValue(5)
    window.loss.sure.setValue(85)
    window.menus.actions["Side by side"].trigger()
    session.pause(_LIGHT_FADES)
    shoot(session, folder / "losses.png")

    window.menus.actions["Side by side"].trigger()
    window.menus.actions["Reset the layout"].trigger()
    window.show_check()
    window.check.draw.click()
    shoot(session, folder / "check.png")
    window.check.questions.set_asking(False)


def job_pictures(session, folder, scratch):
    window, workspace = session.window, session.workspace
    workspace.saved = workspace.project
    window.files.open_example("tissue")
    session.settle()
    window.study.run(Request((str(made_up_images.study(scratch / "sections")),), str(scratch / "results")))
    shoot(session, folder / "study.png", window.sheet.thumbnails)

    open_painted(session, *made_up_images.nuclei(scratch / "nuclei.tif"))
    workspace.change_image("region", regions=(Region.between("Colony", "ellipse", (30, 40), (330, 350)),))
    workspace.edit("counting", lambda project: replace(project, objects=ObjectSettings(class_ids=(2,))))
    window.show_panel(window.objects)
    shoot(session, folder / "objects.png")

    window.menus.actions["Reset the layout"].trigger()
    open_painted(session, *made_up_images.stack(scratch / "cells.tif"))
    window.toolbar.choose_overlay("outline")
    window.toolbar.opacity.setValue(50)
    window.stage.sliders.step(9)
    session.settle()
    window.areas.whole_stack.click()
    shoot(session, folder / "stack.png")


def finding_pictures(session, folder, scratch):
    window, (truth, kinds) = session.window, cells.field()
    project = cells.project_on(save(scratch / "cells.png", cells.picture(truth)), truth)
    project.set_measurements(objects="nucleus")
    project.add_kinds(cells.kind_table(scratch / "kinds.csv", {"cells.png": kinds[:8]}))
    open_saved(session, project, scratch / "cells.bbrush")
    window.show_panel(window.kinds)
    shoot(session, folder / "kinds.png")

    project = cells.project_on(
        *next(iter(cells.leaves(scratch / "leaves").items())), {1: "paper", 2: "leaf", 3: "rust"}
    )
    project.set_class(1, background=True)
    project.run(scratch / "leaves", scratch / "compared", names="{group}_*")
    open_saved(session, project, scratch / "leaves.bbrush")
    window.study.open(scratch / "compared")
    session.settle()
    window.sheet.tabs.setCurrentWidget(window.sheet.comparing)
    shoot(session, folder / "compare.png", window.sheet.comparing)


def open_saved(session, project, path):
    project.save(path)
    session.workspace.saved = session.workspace.project
    session.window.files.open([path])
    session.settle()


def reference_pictures(folder):
    for name, model in ("gaussians", "gaussian"), ("bands", "mixture"):
        analysis = example(name).edited(partial(edits.change_settings, model=model, priors="equal"))
        project, training = analysis.project, analysis.training_set()
        projection = project_model(analysis.model(), training, (0, 1))
        drawing = feature_space(project, projection, training.samples)
        (folder / f"{name}.png").write_bytes(encoded(drawing, "png", (520, 380)))


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "assets" / "screenshots"
    session = Session()
    session.application.setStyle("Fusion")
    tutorial_pictures(session, target)
    with tempfile.TemporaryDirectory() as scratch:
        job_pictures(session, target, Path(scratch))
        finding_pictures(session, target, Path(scratch))
        session.close()
    reference_pictures(target)
