"""The four controllers, between hands that the tests move and the shipped robots."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demoforge_control.controller.replay import replay_commands
from demoforge_control.retargeting.space import Y_UP_TO_Z_UP
from demoforge_core.geometry.poses import (
    invert,
    make_pose,
    moved,
    rotation_from_rpy,
    unflatten,
    yaw_of,
)
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import Mode, Request
from demoforge_core.streams.tracked_input import MOTION, TRACKING, Controls
from demoforge_record.playback import InputPlayback, read_recording
from demoforge_robot.kinematics.forward import Kinematics
from teleop_loop import PERIOD_S, Loop, gap

ISAAC = Path(__file__).parents[3] / "shared/data/isaacsim"
needs_isaac = pytest.mark.skipif(not ISAAC.is_dir(), reason=f"{ISAAC} is absent")
METHODS = ("damped-least-squares", "pseudoinverse", "transpose", "singular-value-decomposition")
SOLVERS = [
    *({"solver": s, "method": m} for s in ("position-based", "velocity-based") for m in METHODS),
    {"solver": "levenberg-marquardt"},
    {"solver": "mink"},
    {"solver": "pink", "pink_qp_solver": "osqp"},
]
CLOSE = (1e-3, math.radians(0.5))


def ik(settings, side="right"):
    return {f"ik__{side}__settings__{key}": value for key, value in settings.items()}


def engaged(name, **options):
    return Loop(name, **options).hands_at_the_tools().engage()


def push(loop, shift=(0, 0, 0), turn=(0, 0, 0), side="right"):
    loop.poses[side] = moved(loop.poses[side], np.array(shift, float), np.array(turn, float))


def assert_within_limits(loop):
    for arm, controller in loop.controllers.items():
        commands, config, chain = loop.commands(arm), controller.config, loop.names.chains[arm]
        assert abs(np.diff(commands, axis=0)).max() <= config.max_step_rad + 1e-12
        low, high = np.array(chain.limits).T
        assert ((low <= commands) & (commands <= high)).all()
        tools = Kinematics(chain).forward_all(commands)[:, :3, 3]
        assert (
            np.linalg.norm(np.diff(tools, axis=0), axis=1).max()
            < 1.01 * config.v_max * config.period_s
        )


class TestIk:
    @pytest.mark.parametrize("solver", SOLVERS, ids=lambda each: "-".join(each.values()))
    def test_each_solver_takes_over_while_running_and_converges(self, solver):
        loop = engaged("ik_arm")
        loop.tune(**ik(solver | {"gain": 20}))
        loop.run(0.02)
        push(loop, (0.06, -0.05, 0.04), (0.1, 0.1, -0.2))
        loop.run(3 if solver.get("method") == "transpose" else 0.7)
        assert loop.mode("arm") == Mode.ENGAGED
        assert (
            loop.error("arm") < np.multiply(CLOSE, 5 if "transpose" in solver.values() else 1)
        ).all()
        assert_within_limits(loop)

    @pytest.mark.parametrize("robot", ["", "franka"])
    @pytest.mark.parametrize("solver", ["levenberg-marquardt", "position-based", "mink"])
    def test_out_of_reach_is_said_the_arm_is_calm_and_it_clears_by_itself(self, robot, solver):
        loop = engaged("ik", robot=robot, **ik({"solver": solver}))
        push(loop, (1, 0, 0))
        loop.run(3)
        assert loop.controllers["arm"].status.code is RefusalCode.OUT_OF_REACH
        assert loop.mode("arm") == Mode.ENGAGED
        assert np.ptp(loop.commands("arm", -50), axis=0).max() < 0.02
        push(loop, (-1, 0, 0))
        loop.run(3)
        assert loop.controllers["arm"].status is None
        assert (loop.error("arm") < CLOSE).all()
        assert_within_limits(loop)

    def test_a_far_hand_in_reach_is_not_called_out_of_reach(self):
        loop = engaged("ik_arm")
        push(loop, (0, 0.4, 0.1))
        loop.run(0.45)
        assert loop.error("arm")[0] > 0.1
        assert (loop.mode("arm"), loop.controllers["arm"].status) == (Mode.ENGAGED, None)

    def test_the_filter_delays_and_the_joint_step_bounds(self):
        errors = []
        for tuning in ({}, {"vr_target_filter": 0.9}, {"max_joint_step": 0.0005}):
            loop = engaged("ik_arm", **ik(tuning))
            push(loop, (0, 0.05, 0))
            loop.run(0.2)
            errors.append(loop.error("arm")[0])
        assert errors[0] < 1e-4
        assert errors[1] == pytest.approx(0.05 * 0.9**11, rel=0.2)
        assert abs(np.diff(loop.commands("arm"), axis=0)).max() == pytest.approx(0.0005)

    def test_an_end_link_goes_to_the_hand_in_place_of_the_tool(self):
        link = {"ee_link": "wrist_3_link", "ee_rot_y_deg": 0}
        loop = engaged("ik_arm", physics=True, **ik(link))
        wrist = loop.simulation.data.body("arm/wrist_3_link")
        reached = make_pose(wrist.xpos, wrist.xmat.reshape(3, 3))
        assert (gap(reached, loop.poses["right"]) < (0.003, 0.01)).all()

    @settings(max_examples=10)
    @given(
        st.sampled_from(SOLVERS[:-1]),
        st.lists(st.tuples(*[st.floats(-1.5, 1.5)] * 6, st.booleans()), min_size=1, max_size=4),
    )
    def test_no_hand_makes_any_solver_exceed_a_limit(self, solver, leaps):
        loop = engaged("ik_arm", **ik(solver))
        for *leap, lost in leaps:
            push(loop, leap[:3], leap[3:])
            loop.every = 80 if lost else 4
            loop.run(0.35)
        assert_within_limits(loop)


class TestFloating:
    def test_it_turns_through_half_a_turn_and_sideways_in_physics(self):
        loop = engaged("floating", physics=True)
        for axis, steps in ((2, 34), (0, 16), (1, -16)):
            for _ in range(abs(steps)):
                push(loop, (0, 0, 0.002), math.copysign(0.1, steps) * np.eye(3)[axis])
                loop.run(0.05)
        loop.run(1.2)
        assert (loop.error("arm") < CLOSE).all()
        assert (gap(loop.simulation.arms["arm"].base_T_tool(), loop.tool("arm")) < CLOSE).all()

    @pytest.mark.parametrize(("kp", "kd"), [(20, 0.5), (5, 0.5), (20, 3), (5000, 0)])
    def test_it_trails_a_steady_hand_by_speed_over_kp(self, kp, kd):
        gains = {"floating__right__settings__pos_kp": kp, "floating__right__settings__pos_kd": kd}
        loop = engaged("floating", every=1, **gains)
        for _ in range(600):
            push(loop, (0.1 * PERIOD_S, 0, 0))
            loop.tick()
        assert loop.error("arm")[0] == pytest.approx(0.1 / kp, rel=0.02)

    @pytest.mark.parametrize(
        ("system", "place", "fingers"),
        [("isaac_sim", (0.5, -0.1, 0.25), (1, 0, 0)), ("raw", (0.1, 1.2, 0.45), (0, 0, -1))],
    )
    def test_a_headsets_pose_is_converted_and_offset(self, system, place, fingers):
        height = {"session__anchor_z": 0.95} if system == "raw" else {}
        loop = Loop("floating", session__coordinate_system=system, **height)
        loop.frame, loop.poses["right"] = TRACKING, make_pose((0.1, 1.2, -0.5))
        loop.run(0.05)
        goal = loop.arms["arm"].carrier_T_base() @ unflatten(loop.goal("arm").pose)
        np.testing.assert_allclose(goal[:3, 3], place, atol=1e-9)
        np.testing.assert_allclose(goal[:3, 2], fingers, atol=1e-9)


@pytest.mark.parametrize("name", ["floating", "ik_arm"])
class TestLosingTheHand:
    def test_lost_tracking_holds_and_regaining_it_causes_no_jump(self, name):
        loop = engaged(name)
        pose = loop.poses.pop("right")
        loop.run(1)
        held = loop.tool("arm")
        assert loop.mode("arm") == Mode.ENGAGED
        assert loop.controllers["arm"].status.code is RefusalCode.TRACKING_LOST
        loop.poses["right"] = moved(pose, np.array([0.1, 0.1, 0]), np.array([0, -0.3, 0]))
        loop.run(0.5)
        assert (gap(loop.tool("arm"), held) < 1e-5).all()
        push(loop, (0, 0, 0.05))
        loop.run(0.6)
        np.testing.assert_allclose((loop.tool("arm") - held)[:3, 3], (0, 0, 0.05), atol=1e-4)
        held = loop.tool("arm")
        loop.tick(Request.RECLUTCH)
        loop.run(0.5)
        assert (gap(loop.tool("arm"), held) < 1e-5).all()

    def test_a_silent_input_disengages_and_stays_so(self, name):
        loop = engaged(name)
        loop.every = 10**6
        loop.run(0.6)
        assert loop.controllers["arm"].note.code is RefusalCode.INPUT_STALE
        loop.every = 4
        loop.run(0.1)
        assert loop.mode("arm") == Mode.HOLD

    def test_keys_that_push_on_while_the_arm_cannot_are_forgotten(self, name):
        loop = Loop(name)
        loop.frame, loop.poses["right"] = MOTION, make_pose((9, 9, 9))
        start = loop.engage().tool("arm")
        push(loop, (3, 0, 0))
        loop.run(0.6)
        np.testing.assert_allclose((loop.tool("arm") - start)[:3, 3], (0.05, 0, 0), atol=0.015)


class TestSides:
    def test_one_is_disabled_cleared_and_configured_while_the_other_goes_on(self):
        loop = engaged("ik_pair")
        held = loop.tool("left")
        loop.tune(ik__left__enabled=False, grasp__left__prim_path="")
        loop.run(0.02)
        push(loop, (0, 0, 0.05), side="left")
        push(loop, (0, 0, 0.05))
        loop.run(0.5)
        assert loop.controllers["left"].refusal(Request.ENGAGE).code is RefusalCode.NOT_CONFIGURED
        assert (gap(loop.tool("left"), held) < 1e-5).all()
        assert (loop.error("right") < CLOSE).all()
        loop.tune(ik__left__enabled=True)
        loop.run(0.1)
        assert loop.mode("left") == Mode.HOLD
        assert loop.engage().mode("left") == Mode.ENGAGED
        assert (gap(loop.tool("left"), held) < 1e-5).all()

    def test_swapping_the_hands_moves_nothing(self):
        loop = engaged("ik_pair")
        before = loop.tool("left")
        loop.tune(**ik({"robot_path": "left"}), **ik({"robot_path": "right"}, "left"))
        loop.run(0.3)
        assert (gap(loop.tool("left"), before) < 1e-5).all()

    def test_a_snapshot_and_the_goals_replay_to_the_bit_through_a_change_of_solver(self):
        loop = engaged("ik_pair")
        controller, start = loop.controllers["right"], loop.ticks
        snapshots = [controller.snapshot()]
        for solver in ("mink", "velocity-based"):
            push(loop, (0.03, 0.02, 0), (0, 0, 0.1))
            loop.controls["right"] = Controls(trigger=len(snapshots) / 3)
            loop.run(0.1)
            for each in ("levenberg-marquardt", solver):
                loop.tune(**ik({"solver": each}))
                snapshots.append(controller.snapshot())
            loop.run(0.02)
        loop.run(0.1)
        first, *later = (ControllerDocument.from_json(s.model_dump_json(), "") for s in snapshots)
        inputs, outputs = loop.inputs["right"], loop.outputs["right"][start:]
        goals = {each.stamp_ns: each.goal for each in inputs}
        followers = {each.stamp_ns: each.follower for each in inputs}
        again = replay_commands(first, [o.report for o in outputs], goals, followers, {}, later)
        for command, original in zip(again, outputs, strict=True):
            assert np.array_equal(command.position, original.command.position)
            assert np.array_equal(command.fingers, original.command.fingers)


class TestGrasp:
    def degrees(self, loop, **controls):
        loop.controls["right"] = Controls(**controls)
        loop.run(0.05)
        return np.degrees(loop.command("right").fingers).round(3).tolist()

    def test_trihand_gives_the_index_to_the_trigger_and_the_middle_to_the_squeeze(self):
        loop = engaged("floating_pair_retargeted")
        assert self.degrees(loop, trigger=1) == [0, -24, -42, 90, 80, 0, 0]
        assert self.degrees(loop, squeeze=0.5) == [0, -12, -21, 0, 0, 45, 40]

    @needs_isaac
    def test_isaac_sims_own_files_drive_both_grippers(self):
        files = {"left": "xarm", "right": "dex3"}
        paths = {f"grasp__{s}__config_path": f"{ISAAC}/{f}_grasp.yaml" for s, f in files.items()}
        loop = engaged("floating_pair", **paths)
        assert not loop.binding.warnings
        loop.controls["left"] = Controls(trigger=0.25)
        assert self.degrees(loop, trigger=0.5) == [0, -30, -30, 45, 40, 45, 40]
        assert loop.command("left").gripper == pytest.approx(0.25)

    def test_an_input_range_and_a_grasp_with_no_other_controller(self, tmp_path):
        text = "joints: [{name: drive_joint, input_range: [0.5, 1], target_range: [0, 24]}]"
        (path := tmp_path / "pinch.yaml").write_text(text)
        loop = Loop(
            "ik_arm", ik__right__enabled=False, grasp__right__config_path=str(path)
        ).engage()
        for trigger, closed in ((0.4, 0), (0.75, 0.25), (1, 0.5)):
            loop.controls["right"] = Controls(trigger=trigger)
            loop.run(0.05)
            assert loop.command("arm").gripper == pytest.approx(closed)


class TestLocomotion:
    def drive(self, loop, seconds, left=(0, 0), turn=0.0, up=False):
        loop.controls["left"] = Controls(stick_x=left[0], stick_y=left[1])
        loop.controls["right"] = Controls(stick_x=turn, secondary=up)
        loop.run(seconds)
        loop.controls = dict.fromkeys(loop.controls, Controls())
        loop.run(0.4)

    def headset(self, name, **changes):
        """With the right hand where the tool is."""
        loop = Loop(name, **changes)
        space = loop.retargeter.space.pose(loop.profile.session) @ Y_UP_TO_Z_UP
        poses = loop.hands_at_the_tools().poses
        loop.frame, loop.poses = TRACKING, {s: invert(space) @ pose for s, pose in poses.items()}
        return loop.engage()

    def test_a_base_goes_along_its_own_heading_and_rises(self):
        loop = engaged("ik_pair_velocity", locomotion__settings__angular_speed=math.pi / 2)
        self.drive(loop, 1, turn=-1)
        self.drive(loop, 1, left=(0, 1), up=True)
        np.testing.assert_allclose(loop.command("base").position, (0, 0.2, 0.2, 1.571), atol=0.02)

    def test_without_carry_the_tool_stays_in_the_room_and_with_it_on_the_base(self):
        loop = self.headset("ik_arm")
        start = loop.tool("arm")
        self.drive(loop, 0.5, left=(1, 0), turn=1)
        assert (gap(loop.tool("arm"), start) < CLOSE).all()
        loop.controls["left"] = Controls(primary=True)
        loop.run(0.05)
        joints = loop.command("arm").position
        self.drive(loop, 1, left=(0, 1), turn=-1)
        assert gap(loop.tool("arm"), start)[0] > 0.15
        np.testing.assert_allclose(loop.command("arm").position, joints, atol=2e-3)

    def test_the_origin_takes_a_floating_gripper_with_it(self):
        loop = self.headset("floating")
        start = loop.tool("arm")
        self.drive(loop, 1, left=(-1, 0))
        np.testing.assert_allclose((loop.tool("arm") - start)[:3, 3], (0, 0.198, 0), atol=0.005)

    @pytest.mark.parametrize("fixed_height", [True, False])
    @pytest.mark.parametrize(
        ("mode", "share"),
        [("fixed", 0), ("follow_prim", 1), ("follow_prim_smoothed", 1 - 1 / math.e)],
    )
    def test_an_anchor_gives_its_place_and_its_yaw_but_never_its_tilt(
        self, mode, share, fixed_height
    ):
        session = {"tracking_space_enabled": True, "tracking_space_path": "red_cube"}
        session |= {"anchor_rotation_mode": mode, "anchor_fixed_height": fixed_height}
        session |= {"anchor_x": 0.1, "anchor_z": 0.0, "anchor_smoothing": 0.4}
        loop = Loop("floating", **{f"session__{key}": value for key, value in session.items()})
        for place, rpy in (((0, 0, 0.5), (0, 0, 0.2)), ((1, 2, 0.7), (0.3, 0, 1.2))):
            loop.retargeter.objects["red_cube"] = make_pose(place, rotation_from_rpy(*rpy))
            loop.run(0.4)
        origin, yaw = loop.retargeter.space.pose(loop.profile.session), 0.2 + share
        assert (yaw_of(origin), origin[2, 2]) == pytest.approx((yaw, 1), abs=0.01)
        place = 1 + 0.1 * math.cos(yaw), 2 + 0.1 * math.sin(yaw), 0.5 if fixed_height else 0.7
        np.testing.assert_allclose(origin[:3, 3], place, atol=2e-3)


@needs_isaac
@pytest.mark.slow
@pytest.mark.parametrize("name", ["floating_pair", "ik_pair"])
def test_real_hand_motion_drives_both_sides_within_limits(name):
    playback = InputPlayback(read_recording(ISAAC / "episode_floating_xarm_dex3.hdf5"))
    loop, errors, closed = Loop(name, physics=True), [], []
    loop.controls = {}
    loop.lead_to(playback)
    start = loop.ticks
    while not playback.ended:
        for part, sample in playback.advance(PERIOD_S):
            if part != "head":
                loop.on_input(part, sample)
        loop.tick()
        arms = [loop.simulation.arms[side] for side in ("left", "right")]
        targets = [loop.outputs[side][-1].target for side in ("left", "right")]
        errors.append(
            [gap(arm.base_T_tool(), target)[0] for arm, target in zip(arms, targets, strict=True)]
        )
        closed.append([arm.read(0).joints.gripper for arm in arms])
    for side in ("left", "right"):
        assert {outputs.report.mode for outputs in loop.outputs[side][start:]} == {Mode.ENGAGED}
        path = np.array([outputs.target[:3, 3] for outputs in loop.outputs[side][start:]])
        assert np.ptp(path, axis=0).min() > 0.15
    assert (np.median(errors, axis=0) < 0.005).all()
    assert np.max(errors) < 0.05
    assert (np.max(closed, axis=0) > 0.95).all()
    assert_within_limits(loop)
