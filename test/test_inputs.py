"""The sources of the tracked input, without ROS."""

import math
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demoforge_core.errors import DemoforgeError
from demoforge_core.samples import NS, Mode
from demoforge_core.tracked import Controls, TrackedPose
from demoforge_leader.joystick.device import Device
from demoforge_leader.joystick.mapping import Joystick, load_joystick
from demoforge_leader.keys.actions import Reply
from demoforge_leader.take_buttons import TakeButtons
from demoforge_leader.virtual_hands import VirtualHands
from demoforge_record.input_replay import Playback, read_recording
from demoforge_ros import decode, encode, topics
from input_files import cap_event, controller, head, pad_at_rest, pad_event, write_isaac_mcap

POSE = (0.25, 1.5, -0.5, 0, 0, 0, 2)
RIGHT = "controllers/right_controller"


@pytest.fixture
def hands():
    return VirtualHands(["right", "left", "base"], speed=0.2, turn_speed=1.0)


def after(hands, seconds):
    for _ in range(round(seconds / 0.02)):
        samples = {(side, type(sample)): sample for side, sample in hands.advance(1, 0.02)}
    return samples


def plug(path):
    os.mkfifo(path)
    return Device(str(path)), os.open(path, os.O_WRONLY)


def test_a_key_moves_the_chosen_part_one_step_and_a_flood_no_further_than_three(hands):
    for action in ("forward", "grip", "switch", *["down"] * 99):
        hands.act(action)
        if action == "forward":
            after(hands, 0.1)
    samples = after(hands, 1)
    np.testing.assert_allclose(samples["right", TrackedPose].flat[:3], (0.01, 0, 0))
    np.testing.assert_allclose(samples["left", TrackedPose].flat[:3], (0, 0, -0.03))
    assert [samples[side, Controls].trigger for side in ("right", "left")] == [1, 0]
    for action in ("switch", "left", "yaw_left"):
        hands.act(action)
    assert [after(hands, 0.02)[side, Controls].stick_x for side in ("left", "right")] == [-1, -1]


def test_a_gamepad_pushes_until_it_falls_silent_and_is_named_when_unplugged(hands, tmp_path):
    (device, wire), pad = plug(tmp_path / "js0"), Joystick(load_joystick("gamepad"), hands)
    pressed = []
    for events in (pad_at_rest(), pad_event(1, -32767) + pad_event(5, 0) + pad_event(3, 1, True)):
        os.write(wire, events + pad_event(0, 2000))
        device.poll(0)
        pressed += pad.read(list(device.axes), list(device.buttons))
    samples = after(hands, 2)
    np.testing.assert_allclose(samples["right", TrackedPose].flat[:3], (0.1, 0, 0), atol=0.005)
    assert (samples["right", Controls].trigger, pressed) == (0.5, ["toggle_take"])
    with pytest.raises(DemoforgeError, match="it has 2 axes, and the mapping uses axis 7"):
        pad.read([0, 0], [])
    os.close(wire)
    with pytest.raises(DemoforgeError, match="js0: unplugged"):
        device.poll(0)


@pytest.mark.parametrize(("kind", "later"), [("abs", 1), ("rel", 0)])
def test_a_spacemouse_that_is_pushed_away_and_pulled_up_says_forward_and_up(tmp_path, kind, later):
    device, wire = plug(tmp_path / "event7")
    os.write(wire, cap_event(kind, 1, -350) + cap_event(kind, 2, -175) + cap_event("key", 0x101, 1))
    device.poll(0)
    assert (device.axes, device.buttons) == ([1, 0, 0.5, 0, 0, 0], [0, 1])
    device.poll(1)
    assert device.axes[0] == later


def test_one_button_toggles_a_take_and_engaging_can_start_one():
    calls, ready = [], False

    def send(call, on_reply):
        calls.append(call.service)
        on_reply(Reply(ready, ""))

    buttons = TakeButtons(["a", "b"], send, lambda _: None, automatic=True)
    buttons.hear("a", Mode.ENGAGED)
    ready = True
    for arm, mode in (("b", Mode.ENGAGED), ("a", Mode.HOLD), ("b", Mode.HOLD)):
        buttons.hear(arm, mode)
    assert calls == [topics.START, topics.START, topics.STOP]
    for down in (True, False, True, True):
        buttons.feel("left", Controls(secondary=down))
    assert calls[3:] == [topics.START]


@pytest.mark.parametrize("quaternion", [(0, 0, 0, 0), (0, 0, math.nan, 1), (math.inf, 0, 0, 1)])
def test_a_quaternion_that_is_none_is_refused(quaternion):
    message = encode.tracked(TrackedPose(1, np.array([0, 0, 0, *quaternion], float)))
    with pytest.raises(DemoforgeError, match="zero or not finite"):
        decode.tracked_pose(message)


@pytest.fixture(scope="module")
def mcap(tmp_path_factory):
    records = [
        (RIGHT, 5 * NS, controller(POSE, True, 0.5, 0.25, (1, -1), (0, 1, 0, 1))),
        ("controllers/left_controller", 5 * NS, None),
        ("head/head", 6 * NS, head(POSE)),
        (RIGHT, 7 * NS, controller(POSE, valid=False)),
        (RIGHT, 8 * NS, controller((0,) * 7)),
    ]
    return write_isaac_mcap(tmp_path_factory.mktemp("isaac") / "input.mcap", records)


def test_an_isaac_teleop_mcap_plays_by_its_stamps_seeks_and_ends(mcap):
    recording = read_recording(mcap)
    assert (recording.t, recording.dropped) == ([0, 0, 0, 1, 2, 3], 1)
    playback = Playback(recording)
    (_, pose), (_, controls), absent = playback.advance(0.9)
    assert absent == ("left", Controls(5 * NS))
    assert pose.flat.tolist() == [0.25, 1.5, -0.5, 0, 0, 0, 1]
    assert controls == Controls(5 * NS, 0.5, 0.25, 1, -1, False, True, False, True)
    assert [part for part, _ in playback.advance(0.2)] == ["head"]
    playback.seek(2.5)
    assert (len(playback.advance(1)), playback.ended) == (1, True)
    with pytest.raises(DemoforgeError, match="4 s is outside the recording"):
        playback.seek(4)


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_one_is_read_or_named(mcap, data):
    content = bytearray(mcap.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    cut = data.draw(st.one_of(st.none(), st.integers(0, len(content))))
    (path := mcap.with_name("damaged.mcap")).write_bytes(content[:cut])
    try:
        samples, refusal = read_recording(path).samples, path.name
    except DemoforgeError as error:
        samples, refusal = [], str(error)
    assert path.name in refusal
    assert all(np.isfinite(s.flat).all() for _, s in samples if isinstance(s, TrackedPose))
