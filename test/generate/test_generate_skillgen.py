"""SkillGen, through OMPL and physics."""

import shutil
from itertools import pairwise

import h5py
import numpy as np
import pytest

from demoforge_core.streams.action import RATE_HZ
from demoforge_data.dataset.reader import DatasetReader
from demoforge_generate.run.recipe import choose_recipe
from demoforge_sim.physics.simulation import Simulation
from generating import (
    assert_sound_with_any_workers,
    attempt,
    built_in_task,
    collected,
    summary,
    write_yaml,
)
from transits import unintended_contacts

STARTS = ["over_green", "entering", "over_red", "stacking"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bins(cli, tmp_path_factory):
    return collected(cli, "stack_in_bin", tmp_path_factory.mktemp("bins") / "bins")


@pytest.fixture(scope="module")
def recipe(bins):
    return choose_recipe(bins)


@pytest.fixture(scope="module")
def takes(bins):
    return [bins.read(name) for name in bins.take_names()]


@pytest.fixture(scope="module")
def planned(cli, bins, tmp_path_factory):
    return assert_sound_with_any_workers(cli, bins, tmp_path_factory.mktemp("planned"))


@pytest.fixture
def copy(bins, tmp_path):
    return DatasetReader(shutil.copytree(bins.path, tmp_path / "copy"))


def spans(cli, dataset, *options):
    result = cli("dataset", "annotate", dataset.path, "--json", *options)
    assert result.exit_code == 0, result.output
    return dataset.meta(dataset.take_names()[0]).subtasks["arm"]


def test_transits_touch_nothing_and_keep_to_the_joints_speed(recipe, planned):
    dataset, simulation = planned[0], Simulation(recipe.task, recipe.scene)
    for take in map(dataset.read, dataset.take_names()):
        in_transit = take.channels["transit"].values[:, 0]
        assert np.count_nonzero(np.diff(in_transit, prepend=0) > 0) == 4
        assert not unintended_contacts(simulation, take)
        steps = np.diff(take.arms["arm"].command.position, axis=0)
        assert np.abs(steps).max() * RATE_HZ <= 0.625 + 1e-9


def test_bridges_between_the_same_skills_go_over_what_is_in_the_way(recipe, takes):
    subtasks = [
        dict(subtask) | {"algo_params": dict(subtask.algo_params) | {"approach_radius": 0.05}}
        for subtask in recipe.task.subtasks["arm"]
    ]
    outcome = attempt(recipe, takes, algo="mimicgen", subtasks={"arm": subtasks})
    take = outcome.take
    assert not outcome.attempt.failure
    assert take.objects["green_cube"].values[:, 2].max() > 0.15
    assert not unintended_contacts(Simulation(recipe.task, recipe.scene), take)


def test_a_failed_plan_is_a_failed_attempt_with_that_reason(cli, bins, tmp_path):
    (tmp_path / "lost.py").write_text(
        "from demoforge import SkillGen\n"
        "class Lost(SkillGen):\n"
        "    def __init__(self):\n"
        "        super().__init__(planner=lambda *_: None)\n"
    )
    options = ("--episodes", 1, "--max-attempts", 2, "--keep-failed")
    options += ("--algo", f"{tmp_path}/lost.py:Lost")
    (failure,) = summary(cli, bins.path, tmp_path / "out", *options, status=1)["failures"]
    assert (failure["subtask"], failure["count"]) == (0, 2)
    assert failure["reason"] == "the planner found no path that is free of collisions"


def test_an_object_that_was_missed_ends_the_attempt(recipe, takes):
    first, *rest = recipe.task.subtasks["arm"]
    blind = dict(first) | {"object_ref": "", "selection_strategy": "random"}
    failure = attempt(recipe, takes, subtasks={"arm": [blind, *rest]}).attempt.failure
    assert (failure.subtask, failure.reason) == (1, "green_cube is not in the hand")


def test_annotating_finds_where_each_skill_starts(cli, copy, takes):
    found = spans(cli, copy)
    assert [span.start_signal for span in found] == STARTS
    tcp, cube = takes[0].arms["arm"].tcp, takes[0].objects["green_cube"]
    tool, centre = (each.values[each.latest(found[0].start_s), :3] for each in (tcp, cube))
    assert np.linalg.norm(tool - centre) == pytest.approx(0.06, abs=0.01)
    assert all(b.start_s > a.end_s + 2 for a, b in pairwise(found))
    assert not any(span.start_signal for span in spans(cli, copy, "--algo", "mimicgen"))


def test_starts_by_hand_need_no_signals_and_outrank_them(cli, copy, tmp_path):
    times = [round(span.start_s - 0.2, 2) for span in spans(cli, copy)]
    shutil.rmtree(copy.path / "annotations")
    task = built_in_task("stack_in_bin")
    task["signals"] = {name: each for name, each in task["signals"].items() if name not in STARTS}
    option = ("--task", write_yaml(tmp_path / "task.yaml", task))
    assert (
        "the task has no signal 'over_green'"
        in cli("dataset", "annotate", copy.path, *option).stdout
    )
    given = spans(cli, copy, *option, "--start-at", ",".join(map(str, times)))
    assert [span.start_s for span in given] == times
    assert spans(cli, copy) == given
    assert summary(cli, copy.path, tmp_path / "out", *option, "--episodes", 1)["successes"] == 1

    for options, message in [
        (("--start-at", "1,2"), "needs a start for each of: over_green, entering"),
        (("--start-at", "1,2,3,4"), "entering, given by hand at 2 s, is not within its subtask"),
        (("--start-at", "1,2,3,4", "--algo", "mimicgen"), "mimicgen has no use for starts"),
    ]:
        result = cli("dataset", "annotate", copy.path, *options)
        assert result.exit_code == 1
        assert message in result.stdout + result.stderr


def test_ends_and_starts_by_hand_are_kept_apart_and_checked_against_a_trim(cli, copy):
    found = spans(cli, copy)
    ends = ",".join(str(span.end_s + 0.1) for span in found[:-1])
    spans(cli, copy, "--at", ends)
    assert not copy.annotation(copy.take_names()[0]).starts_by_hand
    starts = [round(span.start_s - 0.2, 2) for span in found]
    given = spans(cli, copy, "--start-at", ",".join(map(str, starts)))
    assert given[0].end_s == pytest.approx(found[0].end_s + 0.1)
    assert [span.start_s for span in spans(cli, copy, "--at", ends)] == starts
    assert (
        cli("dataset", "mark", copy.path, "--all", "--trim", f"{starts[0] + 0.5}:").exit_code == 0
    )
    assert "over_green, given by hand at" in cli("dataset", "annotate", copy.path).stdout


def test_resuming_remembers_the_algorithm_and_the_robot(cli, bins, tmp_path):
    begun = ("--algo", "mimicgen", "--robot", "ur5e", "--layout", "narrow")
    summary(cli, bins.path, tmp_path / "out", *begun, "--episodes", 1)
    assert summary(cli, bins.path, tmp_path / "out", "--resume")["successes"] == 1


def test_isaac_lab_files_carry_start_signals_out_and_back_in(cli, planned, tmp_path):
    dataset, isaaclab = planned
    with h5py.File(isaaclab) as file:
        starts = file["data/demo_0/obs/datagen_info/subtask_start_signals"]
        for span in dataset.meta(dataset.take_names()[0]).subtasks["arm"]:
            assert starts[span.signal][:].argmax() == round(span.start_s * RATE_HZ)
    task = built_in_task("stack_in_bin") | {"signals": {}}
    options = ("--task", write_yaml(tmp_path / "task.yaml", task), "--episodes", 1)
    assert summary(cli, isaaclab, tmp_path / "out", *options)["attempts"] == 1


def second(**changes):
    return lambda task: task["subtasks"]["arm"][1].update(changes)


UNFIT = {
    "subtasks.arm[1] has no subtask_start_signal": second(subtask_start_signal=""),
    "subtasks.arm[3] has no subtask_term_signal": lambda task: task["subtasks"]["arm"][3].pop(
        "subtask_term_signal"
    ),
    "the start signal entering never fires. It came nearest at": lambda task: task["signals"][
        "entering"
    ][0].update(heights=[0, 0.01]),
    "the start signal stacking is not on during its subtask": second(
        subtask_start_signal="stacking"
    ),
    "before the one before it ends": second(algo_params={"subtask_start_offset_range": [-400, 0]}),
    "Narrow the offset ranges": second(algo_params={"subtask_start_offset_range": [0, 200]}),
}


@pytest.mark.parametrize("message", UNFIT)
def test_a_start_that_is_missing_is_refused_before_the_first_attempt(cli, bins, tmp_path, message):
    UNFIT[message](task := built_in_task("stack_in_bin"))
    options = ("--task", write_yaml(tmp_path / "task.yaml", task), "--out", tmp_path / "out")
    result = cli("dataset", "generate", bins.path, *options)
    assert (result.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert message in result.stderr
