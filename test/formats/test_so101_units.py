"""LeRobot's SO-101 numbers, in and out again."""

import json
import os

import numpy as np
import pytest

import demoforge
import so_arm_files as so
from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.action import ArmValues
from demoforge_data.dataset.reader import DatasetReader
from demoforge_formats.isaac_episodes.recorded_poses import RecordedPoses
from demoforge_formats.lerobot.so_evidence import Form, examine

needs_model = pytest.mark.skipif(
    not os.environ.get("MENAGERIE_ROOT"), reason="MENAGERIE_ROOT does not give the SO-101's model"
)
RADIANS = np.radians(so.in_degrees(so.ticks(0)[0])[:, :5])


def imported(source, **options):
    out = source.with_name(f"{source.name}-takes")
    return demoforge.import_dataset(source, **{"robot": "so101", "out": out} | options)


def first_take(result):
    return DatasetReader(result.path).read(result.takes[0])


def exported(result, name="back", **options):
    out = result.path.with_name(name)
    return demoforge.convert(
        result.path, **{"to": "lerobot", "robot_units": True} | options, out=out
    )


def saved(path, content):
    path.write_text(json.dumps(content))
    return path


@pytest.mark.parametrize(
    ("form", "found"),
    [
        (so.in_degrees, Form.DEGREES),
        (so.in_range, Form.RANGE),
        (lambda ticks: (ticks - 2048) * 360 / 4096, Form.OLD_DEGREES),
        (so.smoothed(so.in_degrees), Form.EITHER),
        (lambda ticks: so.in_degrees(ticks).round(1), Form.EITHER),
        (lambda ticks: so.smoothed(so.in_degrees)(ticks) * 2.5, Form.DEGREES),
        (lambda ticks: np.radians(so.in_degrees(ticks)), Form.RADIANS),
    ],
)
def test_the_grid_of_ticks_shows_the_form(form, found):
    joints = form(so.ticks(0)[0])[:, :5].astype(np.float32).astype(float)
    assert examine(joints).form is found


@needs_model
@pytest.mark.parametrize("form", [so.in_degrees, so.in_range])
def test_either_form_becomes_radians_and_goes_back_as_it_came(tmp_path, form):
    source = so.write_recording(tmp_path / "real", form)
    result = imported(source, calibration=so.write_calibration(tmp_path / "arm.json"))
    arm = first_take(result).arms["arm"]
    np.testing.assert_allclose(arm.joints.position, RADIANS, atol=1e-6)
    assert arm.gripper.position[0] == pytest.approx(0.3)
    assert not result.unknown
    assert 0.1 < np.linalg.norm(arm.tcp.values[0, :3]) < 0.5
    np.testing.assert_allclose(arm.target.values[:-2], arm.tcp.values[2:], atol=1e-6)

    back = exported(result)
    np.testing.assert_allclose(so.vectors(back.path), so.vectors(source), atol=1e-4)
    info = json.loads((back.path / "meta/info.json").read_text())
    assert (info["robot_type"], info["features"]["action"]["names"]) == ("so101_follower", so.NAMES)
    assert f"use_degrees={str(form is so.in_degrees).lower()}" in back.warnings[0]

    definition, action = demoforge.load_action_definition(back.path), so.vectors(source)[1, 0]
    asked = definition.decode(action, {})["arm"]
    np.testing.assert_allclose(asked.joints, RADIANS[2], atol=1e-6)
    seen = definition.observe({"arm": ArmValues(RADIANS[0], gripper=np.array([0.3]))})
    np.testing.assert_allclose(seen, so.vectors(source)[0, 0], atol=1e-4)

    again = imported(back.path, robot=None)
    plain = exported(again, "plain", robot_units=False)
    np.testing.assert_allclose(so.vectors(plain.path)[0, :40, :5], RADIANS, atol=1e-6)


@needs_model
@pytest.mark.slow
def test_each_form_can_be_written_as_the_other(tmp_path):
    file = so.write_calibration(tmp_path / "arm.json")
    degrees = so.write_recording(tmp_path / "degrees", so.in_degrees, 1)
    ranged = so.write_recording(tmp_path / "ranged", so.in_range, 1)
    one = exported(imported(degrees), "one", calibration=file, to="lerobot-v2")
    other = exported(imported(ranged, calibration=file), "other", degrees=True, action="joints")
    np.testing.assert_allclose(so.vectors(one.path), so.vectors(ranged), atol=1e-4)
    np.testing.assert_allclose(so.vectors(other.path), so.vectors(degrees), atol=1e-4)


@needs_model
def test_numbers_that_could_be_either_are_asked_about(cli, tmp_path):
    source = so.write_recording(tmp_path / "my arm", so.smoothed(so.in_degrees), 1)
    message = cli("dataset", "import", source, "--robot", "so101", "--out", tmp_path / "no").stderr
    assert f"import '{source}' --robot so101 --degrees" in message
    assert f"import '{source}' --robot so101 --calibration FOLLOWER.json" in message
    assert not (tmp_path / "no").exists()

    wrong = imported(source, calibration=so.write_calibration(tmp_path / "arm.json"))
    mended = first_take(imported(wrong.path, degrees=True)).arms["arm"]
    mapping = saved(tmp_path / "m.yaml", {"arms": {"arm": {"joints": "deg"}}})
    mapped = first_take(imported(source, mapping=mapping, out=tmp_path / "mapped")).arms["arm"]
    np.testing.assert_allclose(mended.joints.position, RADIANS * 0.987654, atol=1e-6)
    np.testing.assert_allclose(mended.tcp.values, mapped.tcp.values, atol=1e-9)
    np.testing.assert_allclose(mended.gripper.position, mapped.gripper.position)


@needs_model
def test_what_cannot_be_converted_is_refused(tmp_path):
    source = so.write_recording(tmp_path / "real", so.in_range, 1)
    for said in ({}, {"degrees": True}):
        with pytest.raises(DemoforgeError, match=r"(?s)not in degrees.*--calibration"):
            imported(source, **said)
    other = so.write_calibration(tmp_path / "leader.json", so.HIGH - 30)
    with pytest.raises(DemoforgeError, match=r"leader.json.*2551 ticks, and that file's has 2521"):
        imported(source, calibration=other)
    names = [f"main_{motor}" for motor in so.MOTORS]
    old = so.write_recording(tmp_path / "old", so.smoothed(so.in_degrees), 1, names)
    with pytest.raises(DemoforgeError, match="before June 2025"):
        imported(old, degrees=True)
    with pytest.raises(DemoforgeError, match=r"needs to know.*--robot so101"):
        exported(imported(source, robot=None))


@needs_model
def test_two_arms_and_columns_in_another_order_keep_their_own_calibrations(tmp_path):
    high, order = so.HIGH - [40, 10, 20, 30, 0, 0], [4, 3, 2, 1, 0, 5]
    names = [f"right_{so.NAMES[n]}" for n in order] + [f"left_{name}" for name in so.NAMES]
    source = so.write_recording(
        tmp_path / "pair",
        lambda ticks: np.hstack([so.in_range(ticks, high)[:, order], so.in_range(ticks)]),
        1,
        names,
        robot_type=None,
    )
    files = [
        so.write_calibration(tmp_path / "l.json"),
        so.write_calibration(tmp_path / "r.json", high),
    ]
    with pytest.raises(DemoforgeError, match="once for each, in the order: left, right"):
        imported(source, calibration=files[0])
    result = imported(source, calibration=files)
    arms = first_take(result).arms
    np.testing.assert_allclose(arms["left"].joints.position, RADIANS, atol=1e-6)
    shift = np.radians((so.HIGH - high)[:5] / 2 * 360 / 4095)
    np.testing.assert_allclose(arms["right"].joints.position, RADIANS + shift, atol=1e-6)

    back = exported(result).path
    wanted = so.vectors(source)[..., [*range(6, 12), *order]]
    np.testing.assert_allclose(so.vectors(back), wanted, atol=1e-4)
    assert json.loads((back / "meta/info.json").read_text())["robot_type"] == "bi_so_follower"


@needs_model
@pytest.mark.slow
def test_a_real_wrist_may_pass_the_models_limits(tmp_path):
    source = so.write_recording(
        tmp_path / "real",
        lambda ticks: so.in_degrees(ticks + np.array([0, 0, 0, 930, -2040, 0])),
        1,
    )
    assert so.vectors(source)[0, 0, 3:5] == pytest.approx([102.2, -179.3], abs=0.1)
    assert len(exported(imported(source)).takes) == 1


@needs_model
@pytest.mark.slow
def test_a_mappings_own_gripper_ends_go_back_and_stale_tool_poses_go(tmp_path):
    source = so.write_recording(tmp_path / "real", so.in_degrees, 1)
    mapping = saved(tmp_path / "m.yaml", {"arms": {"arm": {"gripper": {"open": 80, "closed": 2}}}})
    result = imported(imported(source).path, robot=None, mapping=mapping)
    assert first_take(result).arms["arm"].tcp is None
    assert "add --robot" in result.warnings[-1]
    np.testing.assert_allclose(so.vectors(exported(result).path), so.vectors(source), atol=1e-4)


@needs_model
def test_a_wrist_that_was_calibrated_turned_goes_back_to_the_arms_own_numbers(tmp_path):
    source = so.write_recording(tmp_path / "real", so.in_degrees, 1)
    turn = [0, 0, 0, 0, 1.57]
    mapping = {"arms": {"arm": {"joints": {"unit": "deg", "offset": turn}}}}
    back = exported(imported(source, mapping=saved(tmp_path / "m.yaml", mapping))).path
    np.testing.assert_allclose(so.vectors(back), so.vectors(source), atol=1e-4)
    joints = first_take(imported(back)).arms["arm"].joints.position
    np.testing.assert_allclose(joints, RADIANS + turn, atol=1e-6)


@needs_model
@pytest.mark.slow
def test_an_imported_take_moves_a_scenes_robot_as_its_tool_poses_say(cli, tmp_path):
    result = imported(so.write_recording(tmp_path / "real", so.in_degrees, 1))
    take = first_take(result)
    (links,) = RecordedPoses.of_joints(take, "so101_stack", None).prims
    wrist = links.poses[:, [path.endswith("/gripper") for path in links.paths].index(True)]
    apart = np.linalg.norm(wrist[:, :3] - take.arms["arm"].tcp.values[:, :3], axis=1)
    assert apart == pytest.approx(np.linalg.norm(load_robot("so101").arms["arm"].tool), abs=1e-6)
    folder = result.path / "takes" / result.takes[0]
    assert "40 frames" in cli("take", "replay", folder, "--task", "so101_stack").stdout
    assert "has no such arm" in cli("take", "replay", folder, "--task", "stack").stderr


@needs_model
@pytest.mark.slow
def test_simulated_takes_join_real_ones_and_a_policy_of_their_degrees_runs(tmp_path):
    real = imported(so.write_recording(tmp_path / "real", so.in_degrees, 1))
    made = demoforge.collect("so101_stack", takes=1, video=False, out=tmp_path / "made")
    mix = demoforge.convert(
        [real.path, made.path], to="lerobot", robot_units=True, out=tmp_path / "mix"
    )
    plain = exported(made, "plain", robot_units=False)
    states, actions = so.vectors(mix.path)[:, 40:]
    ours = so.vectors(plain.path)[1]
    np.testing.assert_allclose(actions[:, :5], np.degrees(ours[:, :5]), atol=1e-3)
    np.testing.assert_allclose(actions[:, 5], 100 - 100 * ours[:, 5], atol=1e-3)

    seen, _ = (env := demoforge.TaskEnv("so101_stack", like=mix.path)).reset(seed=0)
    np.testing.assert_allclose(seen["observation.state"], states[0], atol=1)
    assert env.action_space.contains(actions[30].astype(np.float32))
    for action in actions[:30]:
        seen, *_ = env.step(action)
    np.testing.assert_allclose(seen["observation.state"], states[30], atol=3)
