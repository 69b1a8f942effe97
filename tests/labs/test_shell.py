"""What every lab does, without a reader: its work is then done when it is asked for, in this process."""

import base64
import gc
import gzip
import json
import subprocess
import sys
from contextlib import closing

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from toy import ONES, with_cost, zeros

import gaworkbench as gw
from gaworkbench import grids, labs, operators, routes, slime, soccer
from gaworkbench.labs.picture import RECORD_VARIABLE, RECORDED_TYPE


def toy_lab(recipe=ONES, repeats=20, **parts):
    world = {
        "build": lambda bits: bits,
        "settings": {"bits": 30},
        "sliders": {"bits": labs.Slider("Bits", 2, 60, 1)},
        "recipes": {"mine": recipe, "other": recipe.replace(population=8, mutation_rate=0.4)},
        "exact": lambda bits: operators.Solution(np.ones(bits), 0.0),
    }
    return closing(labs.Lab(labs.World(**world | parts), repeats=repeats))


def words(lab):
    return lab.error or " ".join(lab._run.picture["frames"][-1]["words"])


def shown(lab):
    return {name for name, slider in lab.sliders.items() if slider.layout.display != "none"}


def test_the_result_is_the_run_of_the_controls():
    with toy_lab() as lab:
        lab.sliders["population"].value, lab.sliders["mutation_rate"].value, lab.sliders["bits"].value = 12, 0.1, 50
        lab._seed.value = 4
        expected = gw.evolve(50, ONES.replace(population=12, mutation_rate=0.1), seed=4)
        assert lab.result.history.equals(expected.history)
        assert f"best {expected.cost:g}, exact 0" in words(lab)


def test_the_runs_are_a_sweeps_and_the_figures_are_theirs():
    with toy_lab(ONES.replace(max_generations=22)) as lab:
        expected = gw.sweep({"lab": 30}, {"mine": lab.recipe}, repeats=20, seed=0, progress=False)
        pd.testing.assert_frame_equal(lab.runs.drop(columns="seconds"), expected.drop(columns="seconds"))
        hits = stats.binomtest(sum(expected.cost == 0), 20)
        low, high = hits.proportion_ci(method="wilson")
        assert 0 < hits.k < 20
        assert f"{hits.statistic:.0%} ({low:.0%} to {high:.0%}) hit" in lab._run.tally["words"]
        assert f"mean gap {expected.cost.mean():.5g} (" in lab._run.tally["words"]
        worst = expected.loc[expected.cost.idxmax()]
        lab._on_message({"seed": int(worst.seed)})
        assert (lab.result.cost, len(lab._run.trials)) == (worst.cost, 20)


def test_a_pinned_run_says_what_differs_and_whether_by_chance():
    with toy_lab() as lab:
        assert lab.result and len(lab.runs)
        lab._pin.value, lab._seed.value = True, 1
        assert len(lab.runs) and "no more than chance" in lab._run.tally["versus"]
        lab.sliders["population"].value = 4
        assert len(lab.runs) and "higher, beyond chance" in lab._run.tally["versus"]
        assert lab._view.pinned["words"].startswith("Pinned, with population 20, seed 0. Cost: best")


def test_the_switch_keeps_the_population_and_the_steps_and_a_button_goes_back_to_the_paper():
    lab = labs.routes(delay_weight=2)
    rate = lab.sliders["mutation_rate"]
    lab.sliders["population"].value, lab._switch.value = 12, "Improved"
    assert lab.recipe == routes.IMPROVED.replace(population=12)
    assert rate.step == 0.001
    rate.value = 0.005
    assert lab.recipe.mutation_rate == 0.005
    lab._on_paper(None)
    assert (lab.recipe, lab.problem.delay_weight) == (routes.PAPER, 1.5)


def test_no_slider_is_shown_that_does_nothing():
    always = routes.PAPER.replace(crossover=lambda problem, mothers, fathers, rate, rng: [m for m in mothers])  # noqa: C416
    assert shown(labs.routes()) - shown(labs.routes(recipes={"mine": always})) == {"crossover_rate"}
    lab = labs.grids(grids.Grid(np.ones((3, 3))))
    for dry in lab, labs.slime(slime.generate(9, seed=0)), labs.soccer(soccer.Scene((0, 0), (30, 0))):
        assert "delay_weight" not in shown(dry)
    lab.edit(delayed=np.eye(3, dtype=bool))
    assert "delay_weight" in shown(lab)


def test_what_is_passed_wins_over_what_was_saved_and_that_over_the_default(tmp_path):
    file, mine = tmp_path / "roads.graphml", {"mine": routes.PAPER.replace(max_generations=3)}
    lab = labs.routes(recipes=mine, seed=7, delay_weight=2, population=9, mutation_rate=0.02)
    lab._switch.value, lab.sliders["mutation_rate"].value = "Improved", 0.4
    lab._switch.value, lab._file.value = "mine", str(file)
    lab._saver.click()
    assert f"labs.routes({str(file)!r}, recipes=" in lab._message.value.replace("&#x27;", "'")
    again = labs.routes(file, recipes=mine, seed=None, population=None)
    assert repr(again) == repr(lab)
    again._switch.value = "Improved"
    assert (again.recipe.population, again.recipe.mutation_rate) == (9, 0.4)
    result = labs.routes(file, recipes=mine, seed=0, delay_weight=1.5, population=50).result
    assert (result.seed, result.problem.delay_weight, result.recipe.population) == (0, 1.5, 50)
    with pytest.warns(UserWarning, match="saved with the recipes .'mine'."):
        assert labs.routes(file, recipes={"other": routes.PAPER}).recipe.population == 9


def test_slips_in_ones_own_lab_are_named():
    with pytest.raises(ValueError, match=r"The settings are \['bits'\]"):
        toy_lab(sliders={"bitz": labs.Slider("Bits", 2, 60, 1)})
    with pytest.raises(ValueError, match="recipes is a dict"):
        toy_lab(recipes=ONES)
    with pytest.raises(ValueError, match="recipes is a dict"):
        labs.routes(recipes=routes.PAPER)
    with pytest.raises(ValueError, match="no slider 'populaton'"):
        labs.routes(populaton=3)
    with toy_lab(exact=lambda bits: 0) as lab:
        assert "exact 0, gap" in words(lab)


def test_the_code_says_when_an_operator_has_been_edited(monkeypatch):
    def mutate(problem, genomes, rate, rng):
        return genomes

    with toy_lab(ONES.replace(mutate=mutate)) as lab:
        assert "edited" not in lab.code
        monkeypatch.setattr(sys.modules["__main__"], "mutate", lambda *arguments: None, raising=False)
        assert "has been edited" in lab.code


def test_a_script_that_opens_labs_ends(tmp_path):
    (tmp_path / "walled.txt").write_text("S.#..\n..#..\n..#.G\n")
    script = (
        "from gaworkbench import labs, routes\n"
        "labs.routes(recipes={'endless': routes.PAPER.replace(stall_generations=10**9, max_generations=10**9)})\n"
        "assert labs.grids('walled.txt').result is None"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=200, check=True)


@pytest.mark.parametrize("bits", [float("nan"), float("inf"), "many"])
def test_an_edit_that_no_slider_can_show_is_refused_and_changes_nothing(bits):
    with toy_lab() as lab:
        with pytest.raises(ValueError, match="bits is a finite number"):
            lab.edit(bits=bits)
        assert lab.result.problem == 30


def test_each_frame_of_a_long_run_tells_its_own_generation():
    with toy_lab(ONES.replace(max_generations=900, survive=operators.elitism(0))) as lab:
        history = lab.result.history
        frames = lab._run.picture["frames"]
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
        assert "lopsided, line" in lab._run.place()


def test_a_run_that_beats_the_exact_answer_is_called_wrong():
    with toy_lab(exact=lambda bits: operators.Solution(np.ones(bits), 25.0)) as lab:
        assert "Something is wrong" in words(lab)


def test_a_recipe_of_ones_own_is_chosen_and_its_sliders_move_it(monkeypatch):
    mine = routes.IMPROVED.replace(select=operators.tournament(3), survive=operators.elitism(1), max_generations=2)
    with closing(labs.routes(recipes={"mine": mine})) as lab:
        assert lab.result.recipe == mine
        for name, value in ("tournament_size", 5), ("elites", 2), ("crossover_rate", 0.5):
            lab.sliders[name].value = value
        moved = mine.replace(select=operators.tournament(5), survive=operators.elitism(2), crossover_rate=0.5)
        assert lab.result.history.equals(gw.evolve(lab.problem, moved, seed=0).history)
        monkeypatch.setattr(sys.modules["__main__"], "my_ga", mine, raising=False)
        exec(lab.code, names := {"my_ga": mine})
        assert names["result"].history.equals(lab.result.history)


@pytest.mark.parametrize("world", ["routes", "grids", "soccer", "slime"])
def test_a_lab_reopens_what_it_saved_as_it_was(world, tmp_path):
    with closing(getattr(labs, world)(population=10, mutation_rate=0.02, seed=3)) as lab:
        for name in shown(lab) - {"population", "mutation_rate", "crossover_rate"}:
            lab.sliders[name].value += 3 * lab.sliders[name].step
        lab.save(file := tmp_path / lab._world.file_name)
        with closing(getattr(labs, world)(file)) as again:
            assert repr(again) == repr(lab)
            assert again.result.history.equals(lab.result.history)
            again.save(file)


@pytest.mark.parametrize(("world", "name"), [("grids", "free"), ("slime", "walls")])
def test_a_walled_off_map_reopens_and_can_be_mended(world, name, tmp_path):
    with closing(getattr(labs, world)(population=4)) as lab:
        cells = lab.settings[name].copy()
        cells[6] = name == "walls"
        mended = {name: lab.settings[name]}
        lab.edit(**{name: cells}, delayed=np.zeros_like(cells))
        lab.save(tmp_path / "walled.txt")
    with closing(getattr(labs, world)(tmp_path / "walled.txt")) as lab:
        assert isinstance(lab.error, gw.NoRouteError)
        lab.edit(**mended)
        assert lab.result


def test_a_recording_has_three_stops_a_slider_and_the_labs_own_runs(monkeypatch):
    monkeypatch.setenv(RECORD_VARIABLE, "0.5")
    lab = labs.routes(population=30, repeats=3)
    text = lab._repr_mimebundle_()[RECORDED_TYPE]["runs"]
    recorded = json.loads(gzip.decompress(base64.b64decode(text)))
    assert len(text) <= 200_000
    assert [values for _, values, _ in recorded["sliders"]] == [[12, 30, 50], [0, 0.005, 0.025], [1.5, 2, 5]]
    lab.sliders["delay_weight"].value = 5
    assert lab.result
    live, (_, kept, *_) = lab._run.picture, recorded["runs"]["1,1,2"]
    assert (live["frames"][-1]["best"], live["curves"]) == (kept["frames"][-1]["best"], kept["curves"])


def test_an_exception_shows_as_text_and_the_next_change_recovers():
    def fragile(bits, genomes, rng):
        return zeros(bits, genomes) if bits < 40 else {}["<script>"]

    with toy_lab(with_cost(fragile)) as lab:
        lab.edit(bits=45)
        assert lab.result is None
        assert isinstance(lab.error, KeyError)
        lab._show(lab._run)
        assert "&#x27;&lt;script&gt;" in lab._message.value and "<script>" not in lab._message.value
        lab.edit(bits=20)
        assert (lab.result.problem, lab.error, lab._message.value) == (20, None, "")


def test_many_changes_leak_nothing():
    def held():
        gc.collect()
        return len(gc.get_objects()), len(plt.get_fignums())

    def change(lab, times):
        for step in range(times):
            if step % 25 == 0:
                lab.edit(bits=20 + step % 2)
            lab.sliders["population"].value = 10 + step % 2
            assert lab.result

    with toy_lab(ONES.replace(max_generations=2)) as lab:
        change(lab, 26)
        objects, figures = held()
        change(lab, 100)
        after = held()
        assert after[0] < objects + 300
        assert after[1] == figures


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


def test_a_saved_lab_keeps_its_recipe_and_gives_no_default_to_another(tmp_path):
    file, big = tmp_path / "maze.txt", {"big": slime.PAPER.replace(population=150)}
    labs.slime(drying_time=np.int64(7)).save(file)
    again = labs.slime(file, recipes=big)
    assert (again.recipe.population, again.settings["drying_time"]) == (150, 7)
    again._switch.value = "Improved"
    again.save(file)
    assert labs.slime(file, recipes=big)._switch.value == "Improved"


def test_no_value_is_clipped_or_passed_over():
    lab = labs.routes()
    lab.sliders["mutation_rate"].value, lab.sliders["population"].value = 0.2, 500
    assert (lab.recipe.mutation_rate, lab.recipe.population) == (0.2, 500)
    with pytest.raises(ValueError, match="no tournament_size"):
        labs.routes(tournament_size=5)
    with pytest.raises(ValueError, match="another name"):
        labs.World(build=dict, settings={"population": 12}, recipes={"plain": ONES})
