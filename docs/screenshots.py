"""Redraws the manual's pictures from the real window: uv run python docs/screenshots.py [FOLDER]"""

import sys
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests" / "benchmarks"))

from session import Session  # noqa: E402

from bayesbrush.evaluation.projection import project_model  # noqa: E402
from bayesbrush.model.decision.loss import with_costs  # noqa: E402
from bayesbrush_app.examples import example  # noqa: E402
from bayesbrush_app.plots.feature_space import feature_space  # noqa: E402
from bayesbrush_app.plots.figure import encoded  # noqa: E402


def window_pictures(folder):
    session = Session()
    window = session.window
    session.application.setStyle("Fusion")

    def shoot(name):
        session.settle()
        window.grab().save(str(folder / f"{name}.png"))

    window.files.open_example("tissue")
    session.settle()
    window.toolbar.opacity.setValue(35)
    shoot("window")

    session.workspace.edit("cost", lambda project: replace(project, loss=with_costs(project.loss, {(2, 1): 5})))
    window.loss.slider.setValue(15)
    window.menus.actions["Side by side"].trigger()
    window.menus.actions["Plots"].trigger()
    shoot("losses")

    window.menus.actions["Side by side"].trigger()
    window.menus.actions["Reset the layout"].trigger()
    window.show_check()
    window.check.draw.click()
    shoot("check")
    session.close()


def reference_pictures(folder):
    for name in ("gaussians", "bands"):
        analysis = example(name)
        project, training = analysis.project, analysis.training_set()
        projection = project_model(analysis.model(), training, (0, 1))
        drawing = feature_space(project, projection, training.samples)
        (folder / f"{name}.png").write_bytes(encoded(drawing, "png", (520, 380)))


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "assets" / "screenshots"
    window_pictures(target)
    reference_pictures(target)
