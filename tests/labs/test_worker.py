"""A live lab's runs, which are made in a process that can be killed."""

import threading
import time
from contextlib import closing
from dataclasses import replace

import numba
import pytest
from toy import ONES, with_cost

import gaworkbench as gw
from gaworkbench import labs, slime
from gaworkbench.labs import lab as shell
from gaworkbench.labs import running


@pytest.fixture(autouse=True)
def live(monkeypatch):
    monkeypatch.setattr(shell, "has_reader", lambda: True)


def toy_lab(recipe, **options):
    world = labs.World(build=lambda bits: bits, settings={"bits": 30}, recipes={"mine": recipe})
    return closing(labs.Lab(world, **options))


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_burst_of_changes_ends_on_the_last_and_its_seeds():
    with toy_lab(ONES, repeats=5) as lab:
        for population in range(10, 40):
            lab.sliders["population"].value = population
        assert lab.result.history.equals(gw.evolve(30, ONES.replace(population=39), seed=0).history)
        assert list(lab.runs.cost) == [gw.evolve(30, lab.recipe, seed=seed).cost for seed in lab.runs.seed]
        wait_for(lambda: not lab._view.state["is_busy"])
        assert "population 39" in lab._view.picture["frames"][-1]["words"][1]
        assert lab._view.tally["words"].startswith("Of 5 seeds: mean cost")


def test_a_slow_world_runs_out_of_patience_and_offers_more():
    with toy_lab(ONES, repeats=10**5) as lab:
        lab._run.patience = 0.2
        wait_for(lambda: not lab._view.state["is_busy"])
        done = len(lab._run.trials)
        assert lab._view.state["has_more"]
        lab._on_message({"more": True})
        wait_for(lambda: len(lab._run.trials) > done)


def test_the_first_compile_says_so():
    def cost(bits, genomes, rng):
        def marker():
            pass

        numba.extending.overload(marker)(lambda: time.sleep(0.7) or (lambda: 1))
        numba.njit(lambda: marker())()
        return genomes.sum(axis=1)

    with toy_lab(with_cost(cost, max_generations=0), repeats=0) as lab:
        wait_for(lambda: "Compiling" in lab._view.state["doing"])
        assert lab.result
        wait_for(lambda: lab._view.state["doing"] == "")


def test_stop_keeps_the_best_so_far_on_a_large_maze():
    endless = slime.IMPROVED.replace(max_generations=10**9, stall_generations=None)
    with closing(labs.slime(slime.generate(101, seed=1), recipes={"mine": endless})) as lab:
        for seed in range(1, 4):
            lab._seed.value = seed
            wait_for(lambda: lab._run.picture)
            time.sleep(0.07 * seed)
            lab._on_message({"stop": True})
            wait_for(lambda: not lab._view.state["is_busy"])
            assert (lab.error, lab.result.stop_reason, lab.result.seed) == (None, None, seed)
            assert lab._view.picture["drying"] and lab._view.picture["frames"][-1]["number"] == lab.result.number
        exec(lab.code, names := {"lab": lab})
        assert names["result"].history.equals(lab.result.history)


def test_an_endless_operator_is_named_and_killed_even_with_step_open(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "GRACE", 1.5)
    pulse = tmp_path / "pulse"

    def stuck(problem, genomes, rate, rng, generation):
        while generation == 3:
            pulse.touch()
        return genomes

    with toy_lab(ONES.replace(mutate=stuck)) as lab:
        lab._number.value, lab._step.selected_index = 3, 0
        wait_for(pulse.exists)
        lab._on_message({"stop": True})
        wait_for(lambda: not lab._view.state["is_busy"])
        assert lab._view.state["doing"].startswith("Stopped in stuck, line")
        assert lab.result.number == 2
        time.sleep(0.2)
        pulse.unlink()
        time.sleep(0.3)
        assert not pulse.exists()


def test_a_generation_that_ends_during_the_wrap_up_leaves_picture_and_result_in_step():
    is_stuck, is_freed, told, endings = threading.Event(), threading.Event(), {}, []

    def slow(problem, genomes, rate, rng, generation):
        if generation == 3:
            is_stuck.set()
            is_freed.wait()
        return genomes

    def tell(**news):
        told.update(news)
        if "picture" in news:
            endings.append((told["picture"]["frames"][-1]["number"], told["last"].number))
        if news.get("is_done"):
            is_freed.set()
            time.sleep(0.2)

    with toy_lab(ONES, repeats=0) as lab:
        plan, line = replace(lab._run.plan, recipe=ONES.replace(mutate=slow)), running.Line(tell)
    task = threading.Thread(target=running.evolve, args=[plan, None, False, line])
    task.start()
    is_stuck.wait()
    line.order = running.STOP
    line.wrap_up()
    task.join()
    assert endings == [(2, 2), (2, 2), (3, 3), (3, 3)]
