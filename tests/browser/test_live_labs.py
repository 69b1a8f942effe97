"""Each paper's notebook, run in JupyterLab and worked with keyboard and mouse."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect

from benchmarks.browser import LiveNotebook, jupyterlab, offline_page, write_lab_notebook
from gaworkbench._files import bundled

ANSWER = 90_000  # Milliseconds for a lab that is up to answer.
expect.set_options(timeout=ANSWER)
SLIDERS = {
    "Population": "lab.result.recipe.population",
    "Mutation rate": "lab.result.recipe.mutation_rate",
    "Delay weight β": "lab.result.problem.delay_weight",
}
CLIPPED = """(lab) => [lab, ...lab.querySelectorAll("label, button, .widget-readout")]
    .filter((each) => each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.textContent)"""

WATCH_GENERATIONS = r"""(status) => {
    window.generations = [];
    const note = () => generations.push(Number(status.textContent.match(/generation (\d+) of/)[1]));
    new MutationObserver(note).observe(status, {childList: true, subtree: true});
}"""


def delay_a_road(live):
    first, second = live.value("lab._run.exact.nodes[:2]")
    ends = live.value(f"[tuple(map(float, lab.problem.graph.nodes[node]['pos'])) for node in {first, second}]")
    before = live.value("lab._run.optimum")
    live.drag(tuple(sum(axis) / 2 for axis in zip(*ends, strict=True)))
    assert {first, second} in map(set, live.value("lab.result.problem.delayed"))
    assert live.value("lab._run.optimum") > before


def wall_off_the_goal_and_open_it(live):
    height, width = live.value("next(value.shape for value in lab.settings.values() if hasattr(value, 'shape'))")
    across = (0, height // 2), (width - 1, height // 2)
    live.drag(*across)
    expect(live.message).not_to_have_text("")
    assert live.value("(lab.result, type(lab.error).__name__)") == (None, "NoRouteError")
    live.button("Erase").click()
    live.drag(*across)
    expect(live.message).to_have_text("")
    assert live.value("(lab.error, lab.result.evaluations > 0)") == (None, True)


def drag_a_defender(live):
    x, y = live.value("lab.problem.scene.obstacles[0].position")
    live.drag((x, y), (x + 3, y - 4))
    assert live.value("lab.result.problem.scene.obstacles[0].position") == pytest.approx((x + 3, y - 4), abs=0.3)


def play_the_run(live):
    last = live.value("lab.result.generations")
    expect(live.status).to_contain_text(f"generation {last} of {last},")
    live.status.evaluate(WATCH_GENERATIONS)
    live.button("Play").click()
    live.page.wait_for_function(f"generations.at(-1) === {last}", timeout=ANSWER)
    shown = live.page.evaluate("generations")
    assert shown == sorted(shown) and shown[0] == 0 and len(shown) > min(last, 80) / 2
    expect(live.button("Play")).to_be_visible()


EDITS = {
    "01_routes_lee2009": delay_a_road,
    "02_grids_ko2019": wall_off_the_goal_and_open_it,
    "03_soccer_zhou2017": drag_a_defender,
    "04_slime_maze": wall_off_the_goal_and_open_it,
}


@pytest.mark.parametrize("name", EDITS)
def test_a_lab_answers_its_sliders_and_the_mouse(browser, name, tmp_path):
    shutil.copy(bundled("notebooks") / f"{name}.ipynb", tmp_path)
    refused = []
    with (
        jupyterlab(tmp_path) as address,
        closing(LiveNotebook(offline_page(browser, refused), address, f"{name}.ipynb")) as live,
    ):
        expect(live.status).to_contain_text("generation")
        assert live.lab.evaluate(CLIPPED) == []
        for label, setting in SLIDERS.items():
            before = live.value(setting)
            live.press(label, "PageUp")
            assert live.value(setting) > before
        expect(live.status).to_contain_text(f"population {live.value(SLIDERS['Population'])}")

        EDITS[name](live)

        live.button("Show code").click()
        expect(live.lab.locator(".gw-code")).to_contain_text("gw.evolve")
        code = live.lab.locator(".gw-code pre").inner_text()
        assert live.value(f"exec({code!r}, names := {{}}) or names['result'].history.equals(lab.result.history)")

        live.button("Save map").click()
        expect(live.message).to_contain_text("Saved")
        assert len(list(tmp_path.glob("my_*"))) == 1

        play_the_run(live)
        live.press("Generation", "Home")
        expect(live.status).to_contain_text("generation 0 of")

        live.button("Pin this run").click()
        expect(live.status).to_contain_text("Pinned")
        other = live.value("next(name for name in lab._recipes if name != lab._run.label)")
        with live.new_picture():
            live.button(other).click()
        assert live.value("(lab._run.label, lab._pinned.label != lab._run.label)") == (other, True)
        assert live.value(f"lab.result.recipe == lab._world.recipes[{other!r}]")
        live.page.screenshot(path=tmp_path / "lab.png")
    assert refused == []


def test_the_browser_keeps_values_that_fall_between_steps_and_stops_a_long_run(browser, tmp_path):
    name = write_lab_notebook(tmp_path, "routes", "population=33, mutation_rate=1 / 30, delay_weight=1.33")
    with jupyterlab(tmp_path) as address, closing(LiveNotebook(offline_page(browser, []), address, name)) as live:
        for recipe, expected in (("Improved", (50, 0.2, 1.33)), ("Paper", (33, 1 / 30, 1.33))):
            with live.new_picture():
                live.button(recipe).click()
            assert live.value(f"({', '.join(SLIDERS.values())})") == expected

        endless = "lab.recipe.replace(max_generations=10**9, stall_generations=None)"
        live.value(f"lab._recipes.update(Paper={endless})")
        live.handle("Population").press("ArrowRight")
        expect(live.status).to_contain_text("Running")
        live.button("Stop run").click()
        expect(live.status).to_contain_text("Stopped")
