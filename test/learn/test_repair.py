"""Explaining a policy's failures, generating recoveries from them, and `improve`."""

import json
from dataclasses import replace

import numpy as np
import pytest

import demoforge
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import ControlStream
from demoforge_data.dataset.reader import DatasetReader
from demoforge_generate.recovery.starts import _troubles
from demoforge_learn.training.checkpoint import Checkpoint

# Each repeats the actions of one take, in that take's layout, with one thing wrong.
POLICIES = """
import numpy as np

ACTIONS = np.load(__file__.replace(".py", ".npy"))
CLOSED = np.flatnonzero(ACTIONS[:, -1] > 0.5)

class Repeats:
    actions = ACTIONS

    def reset(self):
        self.rows = list(self.actions)

    def __call__(self, observation):
        return self.rows.pop(0) if len(self.rows) > 1 else self.rows[0]

class Misses(Repeats):
    actions = ACTIONS + [0.25, 0, 0, 0, 0, 0, 0]

class Drops(Repeats):
    actions = ACTIONS[: CLOSED[0] + 55].copy()
    actions[-1, -1] = 0

class Stalls(Repeats):
    actions = ACTIONS[: CLOSED[0] + 55]

class Crashes(Repeats):
    actions = ACTIONS[: CLOSED[0]] + [0.25, 0.2, 0, 0, 0, 0, 0]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repair")
    demoforge.collect("stack", 1, seed=0, video=False, out=folder / "sources")
    demoforge.generate(folder / "sources", 1, seed=7, layout="narrow", out=folder / "takes")
    arm = only_take(folder / "takes").arms["arm"]
    np.save(folder / "policies.npy", np.column_stack([arm.command.position, arm.gripper.command]))
    (folder / "policies.py").write_text(POLICIES)
    return folder


def only_take(dataset):
    reader = DatasetReader(dataset)
    return reader.read(*reader.take_names())


def rolled_out(folder, policy, **options):
    options = {"task": "stack", "layout": "narrow", "seed": 7, "max_seconds": 10} | options
    return demoforge.evaluate(f"{folder}/policies.py:{policy}", 1, **options)


@pytest.fixture(scope="module")
def missed(folder):
    return rolled_out(folder, "Misses", out=folder / "missed").path


@pytest.mark.parametrize(
    ("policy", "seconds", "kind", "subtask"),
    [
        ("Drops", 7, "drop", "Put it on the green cube"),
        ("Stalls", 9, "stall", "Put it on the green cube"),
        ("Crashes", 4, "collision", "Pick up the red cube"),
        ("Repeats", 1, "time-out", "Pick up the red cube"),
    ],
)
def test_a_failure_has_its_kind_its_subtask_and_what_is_unmet(
    folder, policy, seconds, kind, subtask
):
    (failure,) = rolled_out(folder, policy, max_seconds=seconds).failures
    assert (failure.episode, failure.kind, failure.subtask) == (1, kind, subtask)
    assert failure.unmet.startswith("inside (red_cube, green_cube) by 0.")


def test_a_kept_rollout_says_where_its_trouble_began(missed):
    take = only_take(missed)
    failure, gripper = take.meta.failure, take.arms["arm"].gripper
    assert failure.kind == "missed grasp"
    assert failure.at_s == pytest.approx(gripper.t[gripper.command > 0.4][0], abs=0.15)
    assert failure.position == pytest.approx(
        take.world_T_tool("arm", [failure.at_s])[0, :3, 3], abs=0.002
    )


def test_a_disturbance_moves_one_object_once_and_says_so(folder, tmp_path):
    result = rolled_out(folder, "Repeats", disturb=True, out=tmp_path / "out")
    plain, disturbed = only_take(folder / "takes"), only_take(result.path)
    happened = disturbed.meta.disturbance
    assert (result.disturbed, happened.kind) == (1, "nudge")
    times = [happened.at_s - 0.1, happened.at_s + 0.3]
    first, second = (take.objects[happened.object].poses_at(times) for take in (plain, disturbed))
    before, after = np.linalg.norm((first - second)[:, :3, 3], axis=1)
    assert before < 1e-3
    assert 0.009 < after < 0.031


def test_repairs_begin_in_states_of_the_rollout_and_hold_none_of_its_actions(
    folder, missed, tmp_path
):
    made = demoforge.generate(
        folder / "sources", 5, failures=missed, workers=1, out=tmp_path / "out"
    )
    rollout, reader = only_take(missed), DatasetReader(made.path)
    takes = [reader.read(name) for name in reader.take_names()]
    repairs = [take for take in takes if take.meta.generation.recovers_from]
    assert made.summary.attempts == 5
    assert 0 < len(repairs) < 5
    for take in repairs:
        assert take.meta.generation.recovers_from == rollout.meta.take_name
        assert abs(rollout.sim.state.qpos - take.sim.state.qpos[0])[:, :6].max(axis=1).min() < 0.02
        assert take.arms["arm"].gripper.command[1] == 0
    assert any(take.arms["arm"].gripper.command[0] > 0.9 for take in repairs)
    red = [take.objects["red_cube"].values[0, :2] for take in (rollout, *takes)]
    assert 0.002 < abs(np.array(red) - red[0]).max() < 0.021
    assert not demoforge.Dataset(made.path).validate().issues
    assert demoforge.check_replay(reader.take_folder(repairs[0].meta.take_name)).physics_error == 0


def test_a_held_object_is_carried_on_from_where_it_is(folder, tmp_path):
    stalled = rolled_out(folder, "Stalls", out=tmp_path / "stalled").path
    made = demoforge.generate(folder / "sources", 2, failures=stalled, out=tmp_path / "out")
    reader = DatasetReader(made.path)
    take = next(t for t in map(reader.read, reader.take_names()) if t.meta.generation.recovers_from)
    assert set(take.channels["subtask"].values[1:, 0]) == {1}


def test_recoveries_need_no_policy(folder, tmp_path):
    made = demoforge.generate(folder / "sources", 2, recoveries=1, workers=1, out=tmp_path / "out")
    reader = DatasetReader(made.path)
    for take in map(reader.read, reader.take_names()):
        assert take.meta.generation.recovers_from in ("nudge", "slip")
        assert take.meta.task_success_at_stop
        assert take.world_T_tool("arm", [0])[0, 2, 3] < 0.2


def test_a_take_over_marks_where_the_policy_was_in_trouble(folder):
    take = only_take(folder / "takes")
    t = take.sim.state.t
    driver = np.select([t < 3, t < 3.5, t < 5], [2, 0, 1], 2)
    control = ControlStream(t, *np.zeros((6, len(t))), driver=driver)
    taken_over = take.with_arm("arm", replace(take.arms["arm"], control=control))
    assert list(_troubles(taken_over)) == [pytest.approx((2, 3), abs=0.04)]
    assert not list(_troubles(take))


def test_rollouts_that_do_not_fit_are_refused_by_name(folder, missed, collected, tmp_path):
    with pytest.raises(DemoforgeError, match="is of the task pinch, and the sources are of stack"):
        demoforge.generate(folder / "sources", failures=collected.path, out=tmp_path / "out")
    with pytest.raises(DemoforgeError, match="of the robot ur7e, and the takes would be of ur5e"):
        demoforge.generate(folder / "sources", failures=missed, robot="ur5e", out=tmp_path / "out")
    with pytest.raises(DemoforgeError, match="no rollout failed"):
        demoforge.generate(folder / "sources", failures=folder / "takes", out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_improve_mends_a_weak_policy_and_keeps_its_rounds_through_ctrl_c(folder, cli, tmp_path):
    takes = demoforge.generate(folder / "sources", 12, layout="narrow", out=tmp_path / "takes").path
    weak, out = demoforge.train(takes, steps=800, out=tmp_path / "weak").path, tmp_path / "better"
    options = {"episodes": 20, "repairs": 60, "steps": 1500, "rounds": 1, "out": out}

    def interrupt(progress):
        if progress.stage == "round 1, training":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        demoforge.improve(weak, folder / "sources", progress=interrupt, **options)
    (kept,) = json.loads((out / "rounds.json").read_text())["rounds"]
    assert Checkpoint.load(out).step == 800

    result = demoforge.improve(weak, folder / "sources", resume=True, **options)
    before, after = result.rounds
    assert (before.successes, result.layout, result.best) == (kept["successes"], "narrow", 1)
    assert after.seed != before.seed
    assert after.successes > before.successes + 3
    described = Checkpoint.load(out).description
    assert before.seed in described.layout_seeds
    assert [(out / name).resolve() for name in described.data] == [takes, out / "rounds/1/repairs"]
    refused = cli("improve", weak, "--sources", folder / "sources", "--out", out)
    assert "Go on with --resume" in refused.stderr
