import gc
import io
import threading
import time
from contextlib import closing

import matplotlib.pyplot as plt
import numba
import numpy as np
import pytest
from PIL import Image
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import labs, operators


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


ENDLESS = ONES.replace(max_generations=10**9)


def test_the_result_is_the_run_of_the_controls():
    with toy_lab() as lab:
        lab.sliders["population"].value, lab.sliders["mutation_rate"].value, lab.sliders["bits"].value = 12, 0.1, 50
        lab._controls.seed.value = 4
        expected = gw.evolve(50, ONES.replace(population=12, mutation_rate=0.1), seed=4)
        assert lab.result.history.equals(expected.history)
        assert f"best {expected.cost:g}, exact 0" in lab._controls.status.value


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
        assert lab._controls.canvas.png == calm._controls.canvas.png


def test_a_long_run_draws_as_it_goes_and_gives_way_and_stops():
    with toy_lab(ENDLESS, code=lambda settings: f"problem = {settings['bits']}") as lab:
        lab.sliders["bits"].value = 40
        wait_for(lambda: "Running" in lab._controls.status.value)
        lab.sliders["population"].value = 10
        wait_for(lambda: "population 10" in lab._controls.status.value)
        lab._controls.stop.click()
        assert lab.result.stop_reason is None
        assert "Stopped" in lab._controls.status.value
        exec(lab.code, names := {"lab": lab})
        assert names["result"].history.equals(lab.result.history)


def test_the_scrubber_and_the_pin_change_the_picture():
    with toy_lab() as lab:
        controls, first = lab._controls, lab.result
        last_picture = controls.canvas.png
        controls.generation.value = 0
        assert lab.result.cost == first.cost
        assert controls.canvas.png != last_picture
        assert f"best {first.history.best[0]:g}" in controls.status.value
        controls.pin.value = True
        lab.sliders["population"].value = 4
        assert lab.result.cost != first.cost
        assert f"Pinned: Cost: best {first.cost:g}" in controls.status.value


def test_playback_runs_from_the_first_generation_to_the_last_unless_a_new_run_ends_it(monkeypatch):
    monkeypatch.setattr("gaworkbench.labs._shell.PLAY_SECONDS", 0)
    monkeypatch.setattr("gaworkbench.labs._recording.PLAYED_FRAMES", 5)
    with toy_lab(ONES.replace(max_generations=23)) as lab:
        controls, shown = lab._controls, []
        assert lab.result.generations == 23
        controls.generation.observe(lambda change: shown.append(change.new), "value")
        controls.play.value = True
        wait_for(lambda: not controls.play.value)
        assert shown == [0, 4, 8, 12, 16, 20, 23]
        assert "generation 23 of 23" in controls.status.value

        controls.play.value = True
        lab.sliders["bits"].value = 40
        assert (lab.result.problem, controls.play.description, controls.generation.value) == (40, "Play", 23)


def test_reading_the_result_does_not_wait_for_playback_to_end():
    with toy_lab(ONES.replace(max_generations=80)) as lab:
        controls, first = lab._controls, lab.result
        controls.play.value = True
        wait_for(lambda: 0 < controls.generation.value < 80)
        assert lab.result.cost == first.cost
        assert controls.play.value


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
        lab._controls.status.observe(lambda change: shown.append(change.new), "value")
        assert lab.result
        assert "Compiling" in shown[0]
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
        assert after[2] <= threads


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
        assert Image.open(io.BytesIO(lab._controls.canvas.png)).width < 1000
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
