import base64
import gc
import gzip
import json
import threading
import time
from contextlib import closing

import matplotlib.pyplot as plt
import numba
import numpy as np
import pytest
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import labs, operators, routes
from gaworkbench.labs.picture import RECORD_VARIABLE, RECORDED_TYPE


def toy_lab(recipe=ONES, **parts):
    world = {
        "build": lambda bits: bits,
        "settings": {"bits": 30},
        "sliders": {"bits": labs.Slider("Bits", 2, 60, 1)},
        "recipes": {"mine": recipe, "other": recipe.replace(population=8, mutation_rate=0.4)},
        "exact": lambda bits: operators.Solution(np.ones(bits), 0.0),
    }
    return closing(labs.Lab(labs.World(**world | parts)))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def words(lab):
    """What the browser was last sent, once the run has ended."""
    return lab.error or " ".join(json.loads(lab._controls.view.run)["frames"][-1]["words"])


ENDLESS = ONES.replace(max_generations=10**9)


def test_the_result_is_the_run_of_the_controls():
    with toy_lab() as lab:
        lab.sliders["population"].value, lab.sliders["mutation_rate"].value, lab.sliders["bits"].value = 12, 0.1, 50
        lab._controls.seed.value = 4
        expected = gw.evolve(50, ONES.replace(population=12, mutation_rate=0.1), seed=4)
        assert lab.result.history.equals(expected.history)
        assert f"best {expected.cost:g}, exact 0" in words(lab)


def test_each_recipe_keeps_its_own_sliders():
    with toy_lab() as lab:
        lab.sliders["population"].value = 40
        lab._controls.recipe.value = "other"
        assert (lab.result.recipe.population, lab.sliders["mutation_rate"].value) == (8, 0.4)
        lab._controls.recipe.value = "mine"
        assert (lab.result.recipe.population, lab.sliders["mutation_rate"].value) == (40, 0.03)


@pytest.mark.parametrize("bits", [float("nan"), float("inf"), "many"])
def test_an_edit_that_no_slider_can_show_is_refused_and_changes_nothing(bits):
    with toy_lab() as lab:
        with pytest.raises(ValueError, match="bits is a finite number"):
            lab.edit(bits=bits)
        assert lab.result.problem == 30


def test_a_burst_of_changes_ends_on_the_picture_of_the_last():
    with toy_lab() as lab, toy_lab(settings={"bits": 59}) as calm:
        for bits in range(10, 60):
            lab.sliders["bits"].value = bits
        assert lab.result.problem == calm.result.problem == 59
        assert lab._session.shown["frames"][-1]["image"] == calm._session.shown["frames"][-1]["image"]


def test_a_long_run_draws_as_it_goes_and_gives_way_and_stops():
    with toy_lab(ENDLESS, code=lambda settings: f"problem = {settings['bits']}") as lab:
        lab.sliders["bits"].value = 40
        wait_for(lambda: "Running" in lab._controls.view.run)
        lab.sliders["population"].value = 10
        wait_for(lambda: "population 10" in lab._controls.view.run)
        lab._on_message({"stop": True})
        assert lab.result.stop_reason is None
        assert "Stopped" in lab._controls.view.run
        exec(lab.code, names := {})
        assert names["result"].history.equals(lab.result.history)


def test_a_pinned_run_stays_with_its_seed_and_sliders():
    with toy_lab() as lab:
        first, lab._controls.pin.value = lab.result, True
        lab.sliders["population"].value = 4
        assert lab.result.cost != first.cost
        assert f"Pinned: Cost: best {first.cost:g}" in lab._session.shown["pinned"]
        assert "population 20, mutation rate 0.03, bits 30, seed 0" in lab._session.shown["pinned"]


def test_each_frame_of_a_long_run_tells_its_own_generation():
    with toy_lab(ONES.replace(max_generations=900, survive=operators.elitism(0))) as lab:
        history = lab.result.history
        wait_for(lambda: len(lab._session.shown["frames"]) > 1)
        frames = lab._session.shown["frames"]
        assert (frames[0]["number"], frames[-1]["number"]) == (0, 900)
        for frame in frames:
            assert (
                f"generation {frame['number']} of 900, {history.evaluations[frame['number']]:,} " in frame["words"][1]
            )


def test_a_numpy_error_in_an_operator_names_its_line():
    def lopsided(problem, genomes, rate, rng):
        return genomes + np.zeros(3)

    with toy_lab(ONES.replace(mutate=lopsided)) as lab:
        assert isinstance(lab.error, ValueError)
        assert "lopsided, line" in lab._controls.message.value


def test_a_run_that_beats_the_exact_answer_is_called_wrong():
    with toy_lab(exact=lambda bits: operators.Solution(np.ones(bits), 25.0)) as lab:
        assert "Something is wrong" in words(lab)


def test_a_recipe_of_ones_own_is_chosen_and_its_folded_sliders_move_it():
    mine = routes.IMPROVED.replace(select=operators.tournament(3), survive=operators.elitism(1), max_generations=2)
    with closing(labs.routes(recipes={"mine": mine})) as lab:
        assert lab.result.recipe == mine
        for name, value in ("tournament_size", 5), ("elites", 2), ("crossover_rate", 0.5):
            lab._controls.folded[name].value = value
        moved = mine.replace(select=operators.tournament(5), survive=operators.elitism(2), crossover_rate=0.5)
        assert lab.result.history.equals(gw.evolve(lab.problem, moved, seed=0).history)
        exec(lab.code, names := {})
        assert names["result"].history.equals(lab.result.history)


@pytest.mark.parametrize("world", ["routes", "grids", "soccer", "slime"])
def test_a_lab_reopens_what_it_saved_as_it_was(world, tmp_path):
    with closing(getattr(labs, world)(population=10, mutation_rate=0.02, seed=3)) as lab:
        for name in lab.sliders.keys() - {"population", "mutation_rate"}:
            lab.sliders[name].value += 3 * lab.sliders[name].step
        lab.save(file := tmp_path / lab._world.file_name)
        with closing(getattr(labs, world)(file)) as again:
            assert repr(again) == repr(lab)
            assert again.result.history.equals(lab.result.history)
            again.save(file)


@pytest.mark.parametrize("world", ["grids", "slime"])
def test_a_walled_off_map_reopens_and_can_be_mended(world, tmp_path):
    with closing(getattr(labs, world)(population=4)) as lab:
        free = lab.settings["free"]
        lab.edit(free=free & (np.arange(len(free)) != 6)[:, None], delayed=np.zeros_like(free))
        lab.save(tmp_path / "walled.txt")
    with closing(getattr(labs, world)(tmp_path / "walled.txt")) as lab:
        assert isinstance(lab.error, gw.NoRouteError)
        lab.edit(free=free)
        assert lab.result


def test_a_recorded_frame_is_the_live_labs(monkeypatch):
    monkeypatch.setenv(RECORD_VARIABLE, "1")
    with closing(labs.routes()) as lab:
        text = lab._repr_mimebundle_()[RECORDED_TYPE]["runs"]
        recorded = json.loads(gzip.decompress(base64.b64decode(text)))
        assert len(text) < 2e6
        for name, stops in zip(lab.sliders, recorded["sliders"], strict=True):
            lab.sliders[name].value = stops["values"][-1]
        assert lab.result
        live, kept = json.loads(lab._controls.view.run), recorded["runs"][-1]
        for run in live, kept:
            run["frames"][-1]["words"][1] = run["frames"][-1]["words"][1].rpartition(" in ")[0]  # Less its seconds.
        assert (live["frames"][-1], live["curves"], live["lines"]) == (
            kept["frames"][-1],
            kept["curves"],
            kept["lines"],
        )


def test_an_exception_shows_as_text_and_the_next_change_recovers():
    def fragile(bits, genomes, rng):
        return zeros(bits, genomes) if bits < 40 else {}["<script>"]

    with toy_lab(with_cost(fragile)) as lab:
        lab.edit(bits=45)
        assert lab.result is None
        assert isinstance(lab.error, KeyError)
        assert "KeyError: &#x27;&lt;script&gt;" in lab._controls.message.value
        lab.edit(bits=20)
        assert (lab.result.problem, lab.error, lab._controls.message.value) == (20, None, "")


def test_the_first_compile_says_so():
    fresh, shown = numba.njit(lambda genomes: genomes[:, 0] * 1.0), []
    with toy_lab(with_cost(lambda bits, genomes, rng: fresh(genomes))) as lab:
        lab._controls.view.observe(lambda change: shown.append(change.new), ["doing", "run"])
        assert lab.result
        assert any("Compiling" in each for each in shown)
        assert "Compiling" not in shown[-1]


def test_five_hundred_changes_leak_nothing():
    def held():
        gc.collect()
        return len(gc.get_objects()), len(plt.get_fignums()), threading.active_count()

    def change(lab, times):
        for step in range(times):
            if step % 25 == 0:
                lab.edit(bits=20 + step % 2)
            lab.sliders["population"].value = 10 + step % 2
            assert lab.result

    with toy_lab(ONES.replace(max_generations=2)) as lab:
        change(lab, 50)
        objects, figures, threads = held()
        change(lab, 500)
        after = held()
        assert after[0] < objects + 500
        assert after[1] == figures
        assert after[2] <= threads + 2  # The last run may still be sending its earlier generations.


def test_saving_overwrites_only_the_labs_own_file(tmp_path):
    (tmp_path / "theirs.txt").write_text("theirs")
    with toy_lab(save=lambda settings, path: path.write_text(str(settings["bits"]))) as lab:
        lab.save(tmp_path / "ours.txt")
        lab.edit(bits=7)
        lab.save(tmp_path / "ours.txt")
        with pytest.raises(ValueError, match="exists already"):
            lab.save(tmp_path / "theirs.txt")
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["7", "theirs"]


def test_names_stay_text_and_a_report_gets_a_picture():
    with toy_lab(recipes={"<script>$\\x$": ONES}, exact_name="$\\y$ <b>") as lab:
        bundle = lab._repr_mimebundle_()
        assert lab.error is None
        assert "&lt;script&gt;$\\x$" in bundle["text/html"]
        assert bundle["image/png"]


@pytest.mark.parametrize("world", ["routes", "grids", "soccer", "slime"])
def test_every_lab_has_the_three_sliders_and_code_that_repeats_its_run(world):
    with closing(getattr(labs, world)(population=10, mutation_rate=0.02, delay_weight=2.5, seed=3)) as lab:
        assert [lab.sliders[name].value for name in ("population", "mutation_rate", "delay_weight")] == [10, 0.02, 2.5]
        assert lab.problem.delay_weight == 2.5
        exec(lab.code, names := {})
        assert names["result"].history.equals(lab.result.history)
        with closing(getattr(labs, world)(lab.problem, population=10, mutation_rate=0.02, seed=3)) as own:
            assert own.result.cost == lab.result.cost
