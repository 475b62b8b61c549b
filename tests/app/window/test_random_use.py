import random

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from bayesbrush.model.settings import MODELS
from pictures import save, stripes


@pytest.mark.parametrize("seed", range(3))
def test_random_actions_with_updates_in_flight_end_in_the_right_map(painter, tmp_path, seed):
    rng, window, workspace = random.Random(seed), painter.window, painter.workspace
    painter.command("Add images…", save(tmp_path / "second.png", stripes(1)[0]))
    painter.command("Plots")

    def stroke():
        painter.drag(*((rng.randint(-5, 95), rng.randint(-5, 65)) for _ in range(rng.randint(1, 3))), wait=False)

    def key():
        painter.canvas.setFocus()
        keys = "B B E C F G Return Esc 1 2 3 4 . , S P U V L N + - Ctrl+Z Ctrl+Z Ctrl+Shift+Z Ctrl+N"
        if (chosen := rng.choice(keys.split())) != "N" or workspace.project.sample_counts.any():
            painter.press(chosen, wait=False)

    def tab():
        tabs = rng.choice([window.panes.inputs, window.panes.plots, window.panes.results, window.panes.drawer])
        tabs.setCurrentIndex(rng.randrange(tabs.count()))

    actions = {
        stroke: 10,
        key: 10,
        tab: 3,
        lambda: window.loss.slider.setValue(rng.randint(0, 100)): 2,
        lambda: workspace.change_settings(model=rng.choice(MODELS), something_else=rng.choice([0, 0.01])): 2,
        lambda: workspace.show_image(rng.choice([1, 2])): 1,
        window.classes.delete.click: 0.5,
        painter.settle: 1.5,
    }
    for action in rng.choices(list(actions), list(actions.values()), k=150):
        action()
        QApplication.processEvents()
    painter.settle()
    window.panes.plots.setCurrentIndex(0)
    painter.results.set_live(True)
    window.toolbar.choose_overlay("decision")
    window.toolbar.choose_tool("brush")
    painter.command("Fit")
    painter.click(5, 5)
    np.testing.assert_array_equal(painter.shown_map(), painter.fresh_map())
    np.testing.assert_array_equal(painter.results.counts, np.bincount(painter.fresh_map().ravel(), minlength=256))
