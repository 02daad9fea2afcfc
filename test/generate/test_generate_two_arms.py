"""DexMimicGen, through physics. Constraints are checked on the rows of the takes."""

import itertools
from dataclasses import replace

import h5py
import numpy as np
import pytest

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError
from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import invert
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task import TaskDescription, load_task
from demoforge_generate.algorithms.dexmimicgen import DexMimicGen
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.recipe import GenerationRecipe, choose_recipe
from demoforge_generate.run.task_trial import pool_of
from demoforge_rollout.teleoperation import ScriptedRig
from generating import (
    assert_sound_with_any_workers,
    attempt,
    built_in_task,
    collected,
    write_yaml,
)

ARMS = ("right", "left")
LIFT = built_in_task("tray_lift")["constraints"][0]


@pytest.fixture(scope="module")
def trays(cli, tmp_path_factory):
    return collected(cli, "tray_lift", tmp_path_factory.mktemp("trays") / "trays", takes=2)


@pytest.fixture(scope="module")
def recipe(trays):
    return choose_recipe(trays)


@pytest.fixture(scope="module")
def takes(trays):
    return [trays.read(name) for name in trays.take_names()]


def rows_of(take, arm, number):
    channel = take.channels["subtask"]
    return np.flatnonzero(channel.values[:, channel.names.index(arm)] == number)


def moving_rows(take, arm):
    return np.flatnonzero(np.diff(take.arms[arm].command.position, axis=0).any(axis=1)) + 1


def after(former, latter, steps=-1):
    return {
        "constraint_type": "sequential",
        "eef_subtask_constraint_tuple": [former, latter],
        "sequential_min_time_diff": steps,
    }


def right_is_slow(recipe):
    reach, lift = recipe.task.subtasks["right"]
    return recipe.task.subtasks | {"right": [dict(reach) | {"num_fixed_steps": 150}, lift]}


def shared_transform(recipe, source, take):
    """The one that takes both of the source's hands to the take's."""
    (pooled,) = pool_of(recipe, [source])
    spans = [pooled.bounds[arm][1] for arm in ARMS]
    start, end = max(start for start, _ in spans) + 6, max(end for _, end in spans)
    last = max(moving_rows(take, arm)[-1] for arm in ARMS)
    ours = DemonstrationReader(recipe).demonstration(take, "").target_poses
    theirs = pooled.demo.target_poses
    right, left = (ours[arm][last] @ invert(theirs[arm][end - 1]) for arm in ARMS)
    assert np.allclose(right, left, atol=1e-4)
    # Easing makes the last steps a few more, and neither hand leads the other more than it did.
    leads = [
        (poses["right"] - poses["left"])[rows, 2, 3]
        for poses, rows in (
            (ours, slice(last - 4 - (end - start), last - 4)),
            (theirs, slice(start, end)),
        )
    ]
    assert end - start > 45
    assert np.ptp(np.subtract(*leads)) < 0.003
    return right


def tray_moved(recipe, source, take):
    """From where it lay in the source, to where it lay in the take."""
    then, now = (
        DemonstrationReader(recipe).demonstration(t, "").object_poses["tray"][0]
        for t in (source, take)
    )
    return now @ invert(then), now[:3, 3] - then[:3, 3]


@pytest.mark.parametrize("scheme", ["replay", "translate", "transform"])
def test_coordinated_arms_end_in_lockstep_under_one_transform(recipe, takes, scheme):
    source = takes[0]
    take = attempt(recipe, [source], constraints=[LIFT | {"coordination_scheme": scheme}]).take
    rigid, shift = tray_moved(recipe, source, take)
    expected = rigid if scheme == "transform" else np.eye(4)
    if scheme == "translate":
        expected[:3, 3] = shift
    assert np.linalg.norm(shift) > 0.05
    assert angles_between(rigid, np.eye(4)) > 0.1
    assert np.allclose(shared_transform(recipe, source, take), expected, atol=0.015)


def test_noise_moves_both_hands_alike_and_within_its_half_widths(recipe, takes):
    noise = {f"coordination_scheme_{kind}_noise_scale": 0.02 for kind in ("pos", "rot")}
    plain, noisy = (
        shared_transform(recipe, takes[0], attempt(recipe, takes[:1], constraints=[c]).take)
        for c in (LIFT, LIFT | noise)
    )
    tray = np.array([*takes[0].objects["tray"].values[0, :2], 0.05, 1])
    assert 0.002 < np.abs((noisy - plain) @ tray).max() < 0.021
    assert 0.002 < angles_between(noisy, plain) < 0.02 * 3**0.5


@pytest.mark.parametrize("synchronised", [True, False])
def test_arms_advance_alone_and_start_together_only_if_told_to(recipe, takes, synchronised):
    constraints = [LIFT | {"coordination_synchronize_start": synchronised}]
    outcome = attempt(recipe, takes[:1], subtasks=right_is_slow(recipe), constraints=constraints)
    take = outcome.take
    assert not outcome.attempt.failure
    assert len({rows_of(take, arm, 0)[-1] for arm in ARMS}) == 2
    assert len({rows_of(take, arm, 1)[0] for arm in ARMS}) == (1 if synchronised else 2)
    assert any(len(rows_of(take, arm, -1)) for arm in ARMS) == synchronised
    shared_transform(recipe, takes[0], take)


@pytest.mark.parametrize("steps", [-1, 0, 20])
def test_a_sequential_constraint_holds_the_second_arm_for_its_last_steps(recipe, takes, steps):
    constraints = [LIFT, after(("right", 0), ("left", 0), steps)]
    take = attempt(recipe, takes[:1], subtasks=right_is_slow(recipe), constraints=constraints).take
    former, latter = rows_of(take, "right", 0), rows_of(take, "left", 0)
    moves = np.intersect1d(moving_rows(take, "left"), latter)
    if steps < 0:
        assert latter[0] == former[-1] + 1 <= moving_rows(take, "left")[0]
    else:
        assert latter[0] == 0
        assert np.count_nonzero(moves > former[-1]) == steps
        assert not np.isin(former[-30:], moves).any()


def test_an_arm_that_did_not_wait_in_the_source_loses_none_of_its_motion(recipe, takes):
    replayed = []
    for constraints in ([LIFT], [LIFT, after(("right", 0), ("left", 0))]):
        outcome = attempt(recipe, takes[:1], constraints=constraints)
        in_transit = outcome.take.channels["transit"].values[:, 1]
        replayed.append(np.count_nonzero(in_transit[rows_of(outcome.take, "left", 0)] == 0))
        assert not outcome.attempt.failure
    assert replayed[1] == pytest.approx(replayed[0], abs=3)


def test_any_constraints_that_load_run_to_the_end_and_hold(recipe, takes):
    """Planned and not stepped, so that there can be many."""
    rng, pool, loaded = np.random.default_rng(0), pool_of(recipe, takes), 0
    stream = (generator := AttemptRunner(recipe, pool)).stream
    generator.env.reset("narrow", 0, 0)
    for _ in range(60):
        pairs = [[(str(a), int(rng.integers(2))) for a in rng.permutation(ARMS)] for _ in range(3)]
        together = {"coordination_synchronize_start": bool(rng.integers(2))}
        constraints = [
            LIFT | together | {"eef_subtask_constraint_tuple": pairs[0]},
            *(after(*pair, int(rng.choice([-1, 10, 9999]))) for pair in pairs[1:]),
        ][rng.integers(2) :]
        try:
            stream.task = parse(
                TaskDescription, dict(recipe.task) | {"constraints": constraints}, ""
            )
        except ConfigError:
            continue
        loaded += 1
        stretches = {place: [] for place in stream.task.places()}
        for number, stretch in enumerate(DexMimicGen().plan(stream, 0, rng)):
            for arm, part in stretch.items():
                stretches[arm, part.subtask].append(number)
        for each in stream.task.constraints:
            first, second = (stretches[place] for place in each.places)
            if each.coordinates:
                assert first[-1] == second[-1]
            else:
                assert first[-1] < second[0 if each.sequential_min_time_diff < 0 else -1]
    assert loaded > 15


@pytest.mark.parametrize(
    ("per_arm", "per_subtask"), list(itertools.product([False, True], repeat=2))
)
def test_the_policy_says_which_subtasks_share_a_source(recipe, takes, per_arm, per_subtask):
    policy = {"select_src_per_arm": per_arm, "select_src_per_subtask": per_subtask}
    for constraints in ([], [LIFT]):
        changes = {"generation_policy": policy, "constraints": constraints}
        task = parse(TaskDescription, dict(recipe.task) | changes, "")
        generator = AttemptRunner(GenerationRecipe(task, recipe.scene), pool_of(recipe, takes))
        generator.env.reset("narrow", 0, 0)
        chosen = []
        for seed in range(8):
            plan = DexMimicGen().plan(generator.stream, 0, np.random.default_rng(seed))
            chosen.append({(a, p.subtask): p.source for parts in plan for a, p in parts.items()})

        def differ(first, second, chosen=chosen):
            return any(sources[first] != sources[second] for sources in chosen)

        assert differ(("right", 0), ("left", 0)) == per_arm
        assert differ(("right", 1), ("left", 1)) == (per_arm and not constraints)
        assert differ(("right", 0), ("right", 1)) == per_subtask


def test_a_hands_joints_pass_through_one_by_one(recipe, takes):
    hand = {"like": "ur7e", "base_position": [0, 0.35, 0], "gripper": "three_finger"}
    arms = {"right": recipe.task.robot.arms["right"], "left": hand}
    robot = parse(RobotDescription, {"name": "handed", "arms": arms}, "")
    handed, source = GenerationRecipe.of(load_task("tray_lift").with_robot(robot)), takes[0]
    names, left = tuple(robot.arms["left"].fingers), source.arms["left"]
    drumming = 0.1 * np.sin(np.outer(left.gripper.t, np.arange(1, 8)))
    left = replace(left, gripper=replace(left.gripper, finger_commands=drumming[:, ::-1]))
    metas = source.meta.arms | {
        "left": source.meta.arms["left"].model_copy(update={"finger_names": names[::-1]})
    }
    meta = source.meta.model_copy(update={"arms": metas})
    take = attempt(handed, [replace(source, meta=meta, arms=source.arms | {"left": left})]).take

    gripper, rows = take.arms["left"].gripper, rows_of(take, "left", 1)[-80:-20]
    gaps = np.abs(gripper.finger_commands[rows, None] - drumming).max(axis=2)
    assert gaps.min(axis=1).max() < 1e-9
    assert np.ptp(gaps.argmin(axis=1)) > 100
    assert np.ptp(gripper.finger_positions[rows, 0]) > 0.02

    # From a gripper, the hand closes as a whole.
    fingers = attempt(handed, [source]).take.arms["left"].gripper.finger_commands
    ends = np.array(list(robot.arms["left"].fingers.values())).T
    assert np.allclose(fingers[[0, -1]], ends, atol=0.05)


def test_one_arm_cannot_lift_the_tray(recipe):
    alone = [step.model_copy(update={"meet": None}) for step in recipe.task.operator["right"]]
    operator = {"right": alone, "left": [{"pause_s": 1}]}
    task = parse(TaskDescription, dict(recipe.task) | {"operator": operator}, "")
    take = ScriptedRig(task, scene=recipe.scene).attempt("narrow", 0, 0)
    assert take.objects["tray"].values[-1, 2] > 0.01
    assert not take.meta.task_success_at_stop


@pytest.mark.slow
def test_lifted_trays_validate_replay_and_export_with_any_workers(cli, trays, tmp_path):
    dataset, isaaclab = assert_sound_with_any_workers(cli, trays, tmp_path)
    assert dataset.meta(dataset.take_names()[0]).generation.algo == "dexmimicgen"
    with h5py.File(isaaclab) as file:
        info = file["data/demo_0/obs/datagen_info"]
        assert set(info["target_eef_pose"]) == set(ARMS)
        assert set(info["subtask_term_signals"]) == {"right_holds", "left_holds"}


@pytest.mark.slow
def test_in_a_handover_each_arm_waits_for_the_other(cli, tmp_path):
    source = collected(cli, "handover", tmp_path / "source")
    dataset, _ = assert_sound_with_any_workers(cli, source, tmp_path)
    for take in map(dataset.read, dataset.take_names()):
        for former, latter in (each.places for each in load_task("handover").constraints):
            assert rows_of(take, *former)[-1] + 1 == rows_of(take, *latter)[0]
        for arm in ARMS:
            waits = rows_of(take, arm, -1)
            assert len(waits) > 100
            assert not np.isin(waits, moving_rows(take, arm)).any()
        right, left = (take.arms[arm].gripper.command > 0.9 for arm in ARMS)
        passing = np.flatnonzero(right & left)
        assert take.objects["baton"].values[passing[0] : passing[-1] + 30, 2].min() > 0.1


def lifts(**changes):
    return lambda task: [task["subtasks"][arm][1].update(changes) for arm in ARMS]


UNFIT = {
    "mimicgen moves one arm, and tray_lift has 2. Use --algo dexmimicgen": lambda task: task.update(
        algo="mimicgen"
    ),
    "skillgen moves one arm": lambda task: task.update(algo="skillgen"),
    "would deadlock: ": lambda task: task["constraints"].append(after(["left", 1], ["right", 0])),
    "Give right[1] or left[1] an object_ref": lifts(object_ref=""),
    "neither can have an attached_object": lifts(algo_params={"attached_object": "tray"}),
}


@pytest.mark.parametrize("message", UNFIT)
def test_what_cannot_run_is_refused_before_the_first_attempt(cli, trays, tmp_path, message):
    UNFIT[message](task := built_in_task("tray_lift"))
    keys = {key: task[key] for key in ("algo", "subtasks", "constraints")}
    options = ("--descriptor", write_yaml(tmp_path / "d.yaml", keys), "--out", tmp_path / "out")
    result = cli("dataset", "generate", trays.path, *options)
    assert (result.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert message in result.stderr
