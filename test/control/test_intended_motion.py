"""Engaging, tuning and the grip with a tracked input. test_no_surprise.py mixes these at random."""

import numpy as np
import pytest

import bag_files
from demoforge_control.modes.anchor import Anchor
from demoforge_control.retargeting.schedule import Schedule
from demoforge_core.geometry.poses import flatten, make_pose, moved, rotation_from_rpy
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, JointSample, Mode, Request
from demoforge_core.streams.tracked_input import MOTION, TRACKING, WORLD, Controls, TrackedPose
from demoforge_record.playback import InputPlayback, InputRecording
from demoforge_record.playback.lead_in import recorded_anchors
from demoforge_ros.messages import encode
from teleop_loop import PERIOD_S, Loop, gap

FAR = make_pose((0.1, 1.2, -0.5), rotation_from_rpy(0.2, 0.1, 0.3))


def with_a_hand(name, frame=TRACKING, **options):
    loop = Loop(name, **options)
    loop.frame, loop.poses = frame, {"left": FAR, "right": FAR}
    loop.run(0.1)
    return loop


def shift(loop, by, side="right"):
    loop.poses[side] = moved(loop.poses[side], np.array(by, float), np.zeros(3))


def stays_still(loop, seconds=0.3):
    starts = {arm: len(outputs) - 1 for arm, outputs in loop.outputs.items()}
    loop.run(seconds)
    return all(np.ptp(loop.commands(arm, at), axis=0).max() < 1e-9 for arm, at in starts.items())


class TestAnchoring:
    @pytest.mark.parametrize("name", ["floating", "ik_arm"])
    def test_a_far_hand_moves_the_tool_only_by_its_own_motion(self, name):
        loop = with_a_hand(name)
        start = loop.tool("arm")
        loop.engage()
        assert (gap(loop.tool("arm"), start) < 1e-9).all()
        shift(loop, (0, 0.05, 0))
        loop.run(0.8)
        np.testing.assert_allclose((loop.tool("arm") - start)[:3, 3], (0, 0, 0.05), atol=1e-4)

    def test_without_the_clutch_the_hand_must_be_at_the_tool(self):
        loop = Loop("floating", session__clutch=False).hands_at_the_tools()
        shift(loop, (0, 0.25, 0))
        loop.run(0.1)
        assert loop.ask("arm", Request.ENGAGE).startswith("hand_far: the hand is 0.250 m and 0 deg")
        shift(loop, (0, -0.24, 0))
        loop.run(0.3)
        assert loop.ask("arm", Request.ENGAGE) == ""
        assert stays_still(loop)

    def test_raising_the_anchor_moves_nothing_and_the_arm_goes_on(self):
        loop = with_a_hand("ik_arm").engage()
        start = loop.tool("arm")
        loop.tune(session__anchor_z=-0.55)
        assert stays_still(loop)
        shift(loop, (0, 0.02, 0))
        loop.run(0.3)
        np.testing.assert_allclose((loop.tool("arm") - start)[:3, 3], (0, 0, 0.02), atol=1e-4)

    def test_an_anchor_that_is_first_seen_after_the_tuning_moves_nothing(self):
        loop = with_a_hand("floating").engage()
        loop.tune(session__tracking_space_enabled=True, session__tracking_space_path="red_cube")
        for place in ((0.4, 0.1, 0), (0.2, 0.3, 0)):
            assert stays_still(loop, 0.1)
            loop.retargeter.objects["red_cube"] = make_pose(place)
        assert stays_still(loop)

    def test_a_base_that_comes_back_elsewhere_does_not_move_its_arm(self):
        loop = with_a_hand("ik_arm").engage()
        loop.silent, joints = {"base"}, loop.command("arm").position
        loop.run(loop.controllers["base"].config.stale_s + 0.05)
        loop.silent, loop.followers["base"] = set(), JointSample(0, np.array([0.1, 0, 0, 0.1]), 0.0)
        loop.run(0.3)
        assert (loop.mode("base"), loop.mode("arm")) == (Mode.HOLD, Mode.ENGAGED)
        np.testing.assert_allclose(loop.command("arm").position, joints, atol=1e-9)

    def test_another_solver_does_not_move_an_arm_that_had_stopped_short(self):
        loop = with_a_hand("ik", ik__right__settings__max_joint_step=1e-12).engage()
        shift(loop, (0, 0.1, 0))
        loop.run(0.1)
        loop.tune(ik__right__settings__max_joint_step=0.0)
        assert stays_still(loop)

    @pytest.mark.parametrize("frame", [TRACKING, WORLD])
    @pytest.mark.parametrize("offset", [0.0, 0.1])
    def test_a_player_leads_the_tool_to_where_it_was_in_the_recording(self, frame, offset):
        loop = with_a_hand("ik_arm", frame)
        wanted = moved(loop.tool("arm"), np.array([0.05, 0.1, 0.05]), np.array([0, 0.1, 0.3]))
        to_hand = np.linalg.inv(loop.binding.roles["arm"].offset)
        goal = moved(wanted, np.array([offset, 0, 0]), np.array([offset, 0, 0]))
        hand = loop.to_frame(frame) @ goal @ to_hand
        samples = [("right", TrackedPose(NS, flatten(hand), frame)), ("right", Controls(NS, 1.0))]
        to_base = loop.controllers["arm"].tool @ np.linalg.inv(loop.tool("arm"))
        anchors = {"arm": Anchor(to_base @ goal, to_base @ wanted)} if offset else {}
        loop.poses, loop.controls = {}, {}
        loop.run(0.3)
        loop.lead_to(InputPlayback(InputRecording.of(samples)), anchors)
        assert (gap(loop.tool("arm"), wanted) < 1e-4).all()
        assert loop.command("arm").gripper == pytest.approx(1)


def test_a_bag_tells_how_far_each_tool_was_from_its_hand_once_engaged(tmp_path):
    loop = with_a_hand("floating")
    loop.run(0.1)
    start = loop.ticks
    shift(loop, (0.3, 0, 0))
    loop.engage()
    messages = []
    for tick, (inputs, outputs) in enumerate(
        zip(loop.inputs["arm"], loop.outputs["arm"], strict=True)
    ):
        named = {"control_state": encode.control_columns(outputs.report, ())}
        if inputs.goal:
            named["goal"] = encode.goal_columns(inputs.goal, ())
        for topic, (names, (values,)) in named.items():
            message = bag_files.joint_state(inputs.stamp_ns, names, values)
            messages.append((f"/rig/arm/{topic}", tick * PERIOD_S, message))
        target = bag_files.pose(inputs.stamp_ns, x=0.4, w=1.0)
        messages.append(("/rig/arm/target_pose", tick * PERIOD_S, target))
    bag = bag_files.write_bag(tmp_path / "bag", messages)
    anchors = recorded_anchors(bag, ["arm", "other"], loop.inputs["arm"][start - 20].stamp_ns)
    assert list(anchors) == ["arm"]
    np.testing.assert_allclose(flatten(anchors["arm"].leader), loop.goal("arm").pose)
    np.testing.assert_allclose(anchors["arm"].follower[:3, 3], (0.4, 0.2, 0.3))


class TestAtRest:
    @pytest.mark.parametrize("name", ["floating", "ik_arm"])
    @pytest.mark.parametrize(
        ("side", "controls", "cause"),
        [
            ("left", Controls(stick_y=0.3), "the left stick is deflected"),
            ("right", Controls(stick_x=-1), "the right stick is deflected"),
            ("right", Controls(secondary=True), "the button for up or down is pressed"),
        ],
    )
    def test_a_deflected_stick_is_named(self, name, side, controls, cause):
        loop = with_a_hand(name)
        loop.controls[side] = controls
        loop.run(0.05)
        for arm in loop.arms:
            assert loop.ask(arm, Request.ENGAGE).startswith(f"input_not_at_rest: {cause};")
        loop.controls[side] = Controls(stick_x=0.05)
        loop.run(0.3)
        assert {loop.ask(arm, Request.ENGAGE) for arm in loop.arms} == {""}

    @pytest.mark.parametrize(
        ("frame", "speed"), [(MOTION, 0.15), (MOTION, 0.001), (TRACKING, 0.15)]
    )
    def test_a_pushed_hand_keeps_every_arm_from_engaging(self, frame, speed):
        loop = with_a_hand("floating_pair", frame)
        for _ in range(20):
            shift(loop, (0, 0, speed * PERIOD_S))
            loop.tick()
        for arm in loop.arms:
            assert "a Twist is pushing the right hand" in loop.ask(arm, Request.ENGAGE)
        loop.run(0.3)
        assert loop.ask("right", Request.ENGAGE) == ""

    def test_a_hand_that_has_only_just_been_seen_may_be_pushed(self):
        loop = Loop("floating")
        loop.frame, loop.poses["right"] = MOTION, FAR
        loop.run(4 * PERIOD_S)
        assert loop.ask("arm", Request.ENGAGE).startswith("input_stale: too few poses")

    def test_a_persons_hand_in_a_headset_may_sway(self):
        loop = with_a_hand("floating")
        for tick in range(50):
            angle = tick * PERIOD_S * 6
            shift(loop, 0.05 * PERIOD_S * np.array([np.sin(angle), np.cos(angle), 0]))
            loop.tick()
        assert loop.ask("arm", Request.ENGAGE) == ""

    @pytest.mark.parametrize("name", ["floating", "ik_arm"])
    def test_a_stick_that_comes_back_deflected_steers_only_once_it_was_centred(self, name):
        loop = with_a_hand(name).engage()
        del loop.controls["left"]
        loop.run(0.6)
        loop.controls["left"] = Controls(stick_y=1)
        assert stays_still(loop)
        assert str(loop.controllers["arm"].status).startswith(
            "input_not_at_rest: centre the sticks"
        )
        for value in (0, 1):
            loop.controls["left"] = Controls(stick_y=value)
            loop.run(0.05)
        assert not stays_still(loop)

    def test_a_base_obeys_its_stick_while_another_arm_is_silent(self):
        loop = with_a_hand("ik_arm").engage()
        loop.controls["left"] = Controls(stick_y=1)
        loop.run(0.2)
        loop.silent, loop.controls["left"] = {"arm"}, Controls()
        loop.run(0.5)
        assert loop.mode("base") == Mode.ENGAGED
        assert not np.ptp(loop.commands("base", -10), axis=0).any()


class TestGrip:
    def pull(self, loop, **controls):
        loop.controls["right"] = Controls(**controls)
        loop.run(0.05)
        return np.degrees(loop.command("right").fingers).round(3).tolist()

    @pytest.mark.parametrize("name", ["floating_pair", "floating_pair_retargeted"])
    def test_a_hand_keeps_its_fingers_closed_until_the_trigger_has_come_to_them(self, name):
        loop = with_a_hand(name).engage()
        closed = self.pull(loop, trigger=1, squeeze=1)
        loop.ask("right", Request.DISENGAGE)
        self.pull(loop)
        assert loop.ask("right", Request.ENGAGE) == ""
        assert self.pull(loop) == self.pull(loop, trigger=0.5, squeeze=0.5) == closed
        assert loop.controllers["right"].status.code is RefusalCode.GRIP_KEPT
        self.pull(loop, trigger=1, squeeze=1)
        assert not any(self.pull(loop))

    def test_the_trigger_does_not_open_a_finger_that_the_squeeze_had_closed(self):
        loop = with_a_hand("floating_pair_retargeted").engage()
        middle = self.pull(loop, squeeze=1)[-2:]
        loop.ask("right", Request.DISENGAGE)
        self.pull(loop)
        loop.ask("right", Request.ENGAGE)
        assert self.pull(loop, trigger=1)[-4:] == [90, 80, *middle]
        assert self.pull(loop)[-4:] == [0, 0, *middle]

    def test_a_narrower_grasp_file_keeps_the_grip_until_a_full_stroke(self, tmp_path):
        (path := tmp_path / "pinch.yaml").write_text(
            "joints: [{name: drive_joint, target_range: [0, 24]}]"
        )
        loop = with_a_hand("floating").engage()
        loop.controls["right"] = Controls(trigger=1)
        loop.run(0.05)
        loop.tune(grasp__right__config_path=str(path))
        for trigger, grip in ((1, 1), (0.5, 1), (0, 0), (1, 0.5)):
            loop.controls["right"] = Controls(trigger=trigger)
            loop.run(0.05)
            assert loop.command("arm").gripper == pytest.approx(grip)


@pytest.mark.parametrize("name", ["floating", "ik"])
def test_stopping_again_and_again_does_not_sink_a_simulated_arm(name):
    loop = with_a_hand(name, physics=True)
    loop.run(0.3)
    start = loop.command("arm").position
    for _ in range(3):
        assert loop.ask("arm", Request.ENGAGE) == loop.ask("arm", Request.DISENGAGE) == ""
        loop.second_publisher, loop.contested = (
            Refusal(RefusalCode.SECOND_PUBLISHER, "in a test"),
            True,
        )
        loop.run(0.1)
        loop.second_publisher, loop.contested = None, False
        loop.run(0.1)
    np.testing.assert_allclose(loop.command("arm").position, start, atol=1e-9)


def test_a_base_keeps_its_rate_when_a_third_of_the_ticks_are_missed_and_none_is_made_up():
    schedule = Schedule(Loop("ik_arm").binding.configs)
    times_s = [tick * PERIOD_S for tick in range(1000) if tick % 3 and not 500 <= tick < 750]
    ticked_s = np.array([t for t in times_s if "base" in dict(schedule.due({}, t))])
    assert (ticked_s < 2).sum() == pytest.approx(125, abs=1)
    assert np.diff(ticked_s).min() > 2.5 * PERIOD_S
