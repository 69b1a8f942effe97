"""Each paper's notebook, run in JupyterLab and worked with keyboard and mouse."""

import re
from contextlib import ExitStack, closing
from functools import partial

import nbformat
import pytest
from playwright.sync_api import expect

from benchmarks.browser import LiveNotebook, jupyterlab, offline_page, write_lab_notebook
from gaworkbench import labs, slime
from gaworkbench._files import bundled
from gaworkbench.labs.picture import RECORD_VARIABLE, RECORDED_TYPE, SCRIPT, STYLE_SHEET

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
    first, second = live.value("lab._setup.exact.nodes[:2]")
    ends = live.value(f"[tuple(map(float, lab.problem.graph.nodes[node]['pos'])) for node in {first, second}]")
    before = live.value("lab._setup.exact.cost")
    live.drag(tuple(sum(axis) / 2 for axis in zip(*ends, strict=True)))
    assert {first, second} in map(set, live.value("lab.result.problem.delayed"))
    assert live.value("lab._setup.exact.cost") > before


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
    live.page.wait_for_function(f"generations.includes(0) && generations.at(-1) === {last}", timeout=ANSWER)
    shown = live.page.evaluate("generations")
    shown = shown[shown.index(0) :]
    assert shown == sorted(shown) and len(set(shown)) > min(last, 2)
    expect(live.button("Play")).to_be_visible()


EDITS = {
    "01_routes_lee2009": delay_a_road,
    "02_grids_ko2019": wall_off_the_goal_and_open_it,
    "03_soccer_zhou2017": drag_a_defender,
    "04_slime_maze": wall_off_the_goal_and_open_it,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    with jupyterlab(folder) as address:
        yield folder, address


@pytest.fixture
def open_lab(browser, server):
    """Run a cell that defines `lab`, or a bundled notebook as far as its first lab."""
    (folder, address), refused = server, []

    def open_lab(code):
        if code in EDITS:
            notebook = nbformat.read(bundled("notebooks") / f"{code}.ipynb", 4)
            del notebook.cells[1 + next(n for n, cell in enumerate(notebook.cells) if "lab = labs." in cell.source) :]
            nbformat.write(notebook, folder / (name := f"{code}.ipynb"))
        else:
            name = write_lab_notebook(folder, code)
        return opened.enter_context(closing(LiveNotebook(offline_page(browser, refused), address, name)))

    with ExitStack() as opened:
        yield open_lab
    assert refused == []


def assert_code_repeats_the_run(live):
    live.button("Show code").click()
    expect(live.lab.locator(".gw-code")).to_contain_text("result = ")
    code = live.lab.locator(".gw-code pre").inner_text()
    repeated = f"exec({code!r}, names := dict(globals())) or names['result'].history"
    assert live.value(f"({repeated}).equals(lab.result.history)")


@pytest.mark.parametrize("name", EDITS)
def test_a_lab_answers_its_sliders_and_the_mouse(open_lab, server, name):
    live = open_lab(name)
    live.settle()
    assert live.lab.evaluate(CLIPPED) == []
    expect(live.status).to_contain_text("Paper, population")
    for label, setting in SLIDERS.items():
        before = live.value(setting)
        live.press(label, "PageUp")
        assert live.value(setting) > before
    expect(live.status).to_contain_text(f"population {live.value(SLIDERS['Population'])}")

    EDITS[name](live)
    assert_code_repeats_the_run(live)

    file = live.value("lab._world.file_name")
    (server[0] / file).write_text("another's")
    live.button("Save map").click()
    expect(live.message).to_contain_text("exists already")
    assert (server[0] / file).read_text() == "another's"
    live.button("Replace it").click()
    expect(live.message).to_contain_text("Saved")
    assert live.value(f"labs.{name.split('_')[1]}({file!r}).result.history.equals(lab.result.history)")

    play_the_run(live)
    live.view.locator("input").press("Home")
    expect(live.status).to_contain_text("generation 0 of")
    live.button("Pin this run").click()
    expect(live.view).to_contain_text("Pinned, with the same settings")
    live.button("Unpin").click()
    expect(live.view).not_to_contain_text("Pinned")
    expect(live.status).to_contain_text("generation 0 of")

    with live.new_run():
        live.button("Improved").click()
    live.lab.get_by_text("Step: how").click()
    expect(live.lab.locator(".gw-bred img")).to_be_visible()
    with live.new_run():
        live.button("The paper's settings").click()
    assert live.value("lab.result.recipe == lab._world.recipes['Paper']")


def test_a_busy_kernel_still_gets_each_strokes_tool_and_stop(open_lab):
    live = open_lab(
        "import numpy as np\nendless = grids.IMPROVED.replace(max_generations=10**9, stall_generations=None)\n"
        "lab = labs.grids(grids.Grid(np.ones((40, 40), bool)), recipes={'endless': endless})"
    )
    expect(live.status).to_contain_text("generation")
    walls, mud = [(x, 20) for x in range(4, 24, 2)], [(30, 5)]
    pixels = live.pixels(*walls, *mud)
    live.keep_busy("found = lab.result")
    for pixel in pixels[:-1]:
        live.page.mouse.click(*pixel, delay=5)
    live.button("Paint mud").click()
    live.page.mouse.click(*pixels[-1])
    live.button("Stop run").click()
    expect(live.doing).to_contain_text("Stopped")
    assert live.value("(found.stop_reason, found.cost > 0)") == (None, True)
    cells = "sorted(map(tuple, np.argwhere({}.T).tolist()))".format
    assert (live.value(cells("~lab.problem.grid.free")), live.value(cells("lab.problem.delayed"))) == (walls, mud)
    live.button("Undo").click()
    expect(live.status).to_contain_text("generation")
    assert live.value(cells("lab.problem.delayed")) == []


def test_an_endless_operator_ends_with_stop_and_when_its_cell_runs_again(open_lab, server):
    pulse = server[0] / "pulse"

    def wait_for_pulse():
        assert any(live.page.wait_for_timeout(50) or pulse.exists() for _ in range(ANSWER // 50))

    live = open_lab(
        "def stuck(problem, genomes, rate, rng):\n    while len(genomes) > 33: open('pulse', 'w').close()\n"
        "    return genomes + 0 * int(rate)\n"
        "lab = labs.routes(recipes={'mine': routes.PAPER.replace(mutate=stuck)}, population=33, delay_weight=1.33)"
    )
    live.settle()
    assert live.value(f"({', '.join(SLIDERS.values())})") == (33, 0.005, 1.33)
    live.handle("Population").press("ArrowRight")
    wait_for_pulse()
    expect(live.view).to_have_class(re.compile("gw-stale"))
    live.button("Stop run").click()
    expect(live.doing).to_contain_text("Stopped in stuck, line 3 of its cell: while len(genomes)")
    pulse.unlink()
    live.handle("Population").press("ArrowRight")
    wait_for_pulse()
    live.page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(live.status).to_contain_text("population 33")
    assert any(pulse.unlink() or live.page.wait_for_timeout(1000) or not pulse.exists() for _ in range(30))


def test_a_bad_seed_can_be_seen_and_a_saved_notebook_reopens_with_the_picture(open_lab):
    live = open_lab("lab = labs.routes()")
    expect(live.view).to_contain_text("Of 100 seeds")
    expect(live.view).to_contain_text("Lee (2009)")
    live.view.locator(".gw-miss").last.click()
    expect(live.status).to_contain_text(f"best {live.value('float(lab.runs.cost.max())'):.5g},")
    expect(live.page.locator(".gw-still img")).to_be_attached()
    expect(live.page.locator(".gw-still img")).to_be_hidden()
    live.page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
    live.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    live.page.reload()
    expect(live.page.locator(".gw-still img")).to_be_visible()
    expect(live.page.get_by_text("model not found")).to_be_hidden()


def test_a_recorded_lab_on_a_phone(browser, tmp_path, monkeypatch):
    monkeypatch.setenv(RECORD_VARIABLE, "1")
    lab = labs.slime(population=10, repeats=3, recipes={"short": slime.LAMARCKIAN.replace(max_generations=8)})
    assert len(lab.runs) == 3  # However slow the machine is.
    bundle = lab._repr_mimebundle_()
    (tmp_path / "lab.html").write_text(
        f'<meta charset="utf-8"><style>{STYLE_SHEET}</style><script type="module">{SCRIPT}</script>'
        f'<div class="gw-recorded" data-runs="{bundle[RECORDED_TYPE]["runs"]}">{bundle["text/html"]}</div>',
        encoding="utf-8",
    )
    with closing(offline_page(browser, [])) as page:
        page.set_viewport_size({"width": 390, "height": 700})
        page.goto((tmp_path / "lab.html").as_uri())
        expect(page.locator(".gw-tally")).to_contain_text("Of 3 seeds:")
        for slider in (page.get_by_role("slider", name=label) for label in SLIDERS):
            expect(slider).to_have_attribute("max", "2")
        page.get_by_role("slider", name="Population").press("End")
        expect(page.locator(".gw-status")).to_contain_text("population 50")
        for part in ".gw-map", ".gw-play", ".gw-status b":
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        picture = partial(page.locator(".gw-map").evaluate, "(map) => map.toDataURL()")
        whole = picture()
        page.get_by_role("button", name="Watch it walk").click()
        page.get_by_role("button", name="Pause").click()
        assert picture() != whole  # The walk stays where it was paused.
