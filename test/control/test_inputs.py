"""The sources of the tracked input, without ROS."""

import errno
import fcntl
import math
import os
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import NS, Mode
from demoforge_core.streams.tracked_input import Controls, TrackedPose
from demoforge_leader.joystick.gamepad import Gamepad
from demoforge_leader.joystick.hold_button import HoldButton
from demoforge_leader.joystick.input_file import InputFile
from demoforge_leader.joystick.mapping import Joystick, load_joystick
from demoforge_leader.joystick.pedal import Pedal
from demoforge_leader.joystick.spacemouse import SpaceMouse
from demoforge_leader.keyboard.actions import Reply
from demoforge_leader.nodes.device_port import DevicePort
from demoforge_leader.take_buttons import TakeButtons
from demoforge_leader.virtual_hands import VirtualHands
from demoforge_record.playback import InputPlayback, read_recording
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from input_files import cap_event, controller, head, pad_at_rest, pad_event, write_isaac_mcap

POSE = (0.25, 1.5, -0.5, 0, 0, 0, 2)
RIGHT = "controllers/right_controller"

# Each driver's axes, and its buttons' codes less 0x130, in the order of their numbers.
WIRED_AXES = ["lx", "ly", "lt", "rx", "ry", "rt", "hx", "hy"], [0, 1, 2, 3, 4, 5, 16, 17]
BLUETOOTH_AXES = ["lx", "ly", "rx", "ry", "rt", "lt", "hx", "hy"], [0, 1, 2, 5, 9, 10, 16, 17]
PADS = {
    "xpad": (*WIRED_AXES, "a b x y lb rb back start", [0, 1, 3, 4, 6, 7, 10, 11, 12, 13, 14]),
    "bluetooth": (*BLUETOOTH_AXES, "a b - x y - lb rb - - back start", range(15)),
    "first bluetooth firmware": (*WIRED_AXES, "a b x y lb rb back start", range(10)),
    "playstation": (*WIRED_AXES, "a b y x lb rb - - back start", [0, 1, 3, 4, *range(6, 15)]),
}


@pytest.fixture
def hands():
    return VirtualHands(["right", "left", "base"], speed=0.2, turn_speed=1.0)


def after(hands, seconds):
    for _ in range(round(seconds / 0.02)):
        samples = {(side, type(sample)): sample for side, sample in hands.advance(1, 0.02)}
    return samples


def plug(path, reader, *options):
    os.mkfifo(path)
    return reader(InputFile(str(path)), *options), os.open(path, os.O_WRONLY)


def emulate_joydev(monkeypatch, axes, buttons):
    """Answer the ioctls of linux/joystick.h, by their numbers."""
    answers = {
        0x11: bytes([len(axes)]),
        0x12: bytes([len(buttons)]),
        0x32: bytes(axes).ljust(64, b"\0"),
        0x34: struct.pack(f"{len(buttons)}H", *(0x130 + b for b in buttons)).ljust(1024, b"\0"),
    }

    def ioctl(_, request, buffer):
        answer = answers[request & 0xFF]
        assert request == 2 << 30 | len(answer) << 16 | ord("j") << 8 | request & 0xFF
        buffer[:] = answer

    monkeypatch.setattr(fcntl, "ioctl", ioctl)


def untouched(names, buttons):
    """What the kernel says on opening: the buttons, and then the axes."""
    events = [(0, 0x81, number) for number in range(len(buttons))]
    events += [(-32767 if name in ("lt", "rt") else 0, 0x82, n) for n, name in enumerate(names)]
    return b"".join(struct.pack("=IhBB", 0, *event) for event in events)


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
    device, wire = plug(tmp_path / "js0", Gamepad, True)
    pad = Joystick(load_joystick("gamepad"), hands)
    pressed = []
    for events in (pad_at_rest(), pad_event(1, -32767) + pad_event(5, 0) + pad_event(3, 1, True)):
        os.write(wire, events + pad_event(0, 2000))
        pressed += [action for reading in device.poll(0) for action in pad.read(*reading)]
    samples = after(hands, 2)
    np.testing.assert_allclose(samples["right", TrackedPose].flat[:3], (0.03, 0, 0), atol=0.005)
    assert (samples["right", Controls].trigger, pressed) == (0.5, ["toggle_take"])
    with pytest.raises(DemoforgeError, match="it has 2 axes, and the mapping uses axis 7"):
        pad.read([0, 0], [])
    os.close(wire)
    with pytest.raises(DemoforgeError, match="js0: unplugged"):
        device.poll(0)


@pytest.mark.parametrize(("kind", "later"), [("abs", 1), ("rel", 0)])
def test_a_spacemouse_that_is_pushed_away_and_pulled_up_says_forward_and_up(tmp_path, kind, later):
    device, wire = plug(tmp_path / "event7", SpaceMouse)
    os.write(wire, cap_event(kind, 1, -350) + cap_event(kind, 2, -175) + cap_event("key", 0x101, 1))
    axes, buttons = device.poll(0)[-1]
    assert (axes, buttons[:2]) == ([1, 0, 0.5, 0, 0, 0], [0, 1])
    assert device.poll(1)[-1].axes[0] == later


@pytest.mark.parametrize(("reader", "fix"), [(SpaceMouse, "stop spacenavd"), (Pedal, "Stop that")])
def test_an_event_file_is_grabbed_or_else_the_fix_is_given(tmp_path, monkeypatch, reader, fix):
    grabs = []

    def ioctl(_, request, argument):
        if grabs:
            raise OSError(errno.EBUSY, "Device or resource busy")
        grabs.append((request, argument))

    monkeypatch.setattr(fcntl, "ioctl", ioctl)
    plug(tmp_path / "event1", reader)
    assert grabs == [(1 << 30 | 4 << 16 | ord("E") << 8 | 0x90, 1)]
    with pytest.raises(DemoforgeError, match=f"event1: another program keeps it.*{fix}"):
        reader(InputFile(str(tmp_path / "event1")))


@pytest.mark.parametrize("driver", PADS)
def test_every_driver_gives_one_layout(hands, tmp_path, monkeypatch, driver):
    names, axes, labels, buttons = PADS[driver]
    emulate_joydev(monkeypatch, axes, buttons)
    device, wire = plug(tmp_path / "js0", Gamepad, True)
    pad = Joystick(load_joystick("gamepad"), hands)

    def after_events(*events):
        os.write(wire, b"".join(events))
        return [action for reading in device.poll(0) for action in pad.read(*reading)]

    assert after_events(untouched(names, buttons)) == []
    assert device.poll(0) == [([0, 0, 1, 0, 0, 1, 0, 0], [0] * 11)]
    assert not after(hands, 1)["right", TrackedPose].flat[:3].any()
    after_events(pad_event(names.index("ry"), -32767), pad_event(names.index("rt"), 32767))
    samples = after(hands, 1)
    np.testing.assert_allclose(samples["right", TrackedPose].flat[:3], (0, 0, 0.03), atol=0.005)
    assert (samples["right", Controls].trigger, samples["right", Controls].squeeze) == (1, 0)
    # Each is released before the next poll.
    numbers = [labels.split().index(label) for label in ("a", "b", "x", "y", "rb", "back")]
    taps = [pad_event(number, down, button=True) for number in numbers for down in (1, 0)]
    assert after_events(*taps) == ["toggle_engage", "discard", "toggle_take", "switch", "reset"]
    after_events(pad_event(labels.split().index("lb"), 1, button=True))
    assert device.poll(0)[-1].buttons[load_joystick("gamepad").deadman_button] == 1


def test_a_pad_whose_controls_are_not_named_gets_no_guessed_layout(tmp_path, monkeypatch):
    emulate_joydev(monkeypatch, [0, 1, 2, 5, 16, 17], range(-16, -4))
    with pytest.raises(DemoforgeError, match="js0: not a pad with two sticks and two triggers"):
        plug(tmp_path / "js0", Gamepad, True)


def test_a_file_without_a_layout_keeps_the_drivers_numbers(tmp_path, monkeypatch):
    (file := tmp_path / "mine.yaml").write_text("device: js0\naxes: {up: {axis: 3}}")
    names, axes, _, buttons = PADS["bluetooth"]
    emulate_joydev(monkeypatch, axes, buttons)
    os.mkfifo(path := tmp_path / "js0")
    os.write(os.open(path, os.O_RDWR), untouched(names, buttons))
    port = DevicePort.of_joystick("gamepad", load_joystick(file), str(path))
    assert port.poll() == [([0, 0, 0, 0, 1, 1, 0, 0], [0] * 15)]


def test_an_axis_commands_nothing_until_it_has_rested_and_a_trigger_passing_zero_has_not(hands):
    now_s = 0
    pad = Joystick(load_joystick("gamepad"), hands, lambda: now_s)

    def height_after(*values):
        nonlocal now_s
        for value in values:
            now_s += 0.3
            pad.read([0, 0, 0, 0, value, 1, 0, 0], [0] * 15)
        return after(hands, 1)["right", TrackedPose].flat[2]

    assert height_after(1, 0, -1, 0, 0, 1, 1, 1, 1) == 0
    assert pad.ignored_axes() == ["axis 4 (up)"]
    assert height_after(0, 0, 0, 0, 0, 1) == pytest.approx(0.03, abs=0.005)
    assert pad.ignored_axes() == []


def test_a_button_that_is_down_in_the_first_message_can_only_stop(hands):
    pad = Joystick(load_joystick("gamepad"), hands)
    assert pad.read([0] * 8, [1] * 11) == ["disengage"]
    assert pad.read([0] * 8, [1] * 11) == []


def test_a_pedal_is_held_from_its_press_until_its_release_or_lost_events(tmp_path):
    (pedal, wire), button = plug(tmp_path / "event4", Pedal), HoldButton(0)

    def is_held_after(events):
        os.write(wire, events)
        for reading in pedal.poll(0):
            button.read(reading.buttons, 0)
        return button.is_held(0)

    down, again, up = (cap_event("key", 48, value) for value in (1, 2, 0))
    dropped = struct.pack("@llHHi", 0, 0, 0, 3, 0)
    events = (again, up + down, again, b"", up, down, dropped, again)
    assert [is_held_after(each) for each in events] == [0, 1, 1, 1, 0, 1, 0, 0]


def test_a_jammed_or_silent_button_is_not_held_and_the_deadman_has_no_other_action():
    button = HoldButton(1)
    button.read([0, 1], 0)
    assert not button.is_held(0)
    button.read([0, 0], 1)
    button.read([0, 1], 2)
    assert (button.is_held(2.1), button.is_held(2.25)) == (True, False)
    assert load_joystick("spacemouse").for_a_deadman().buttons == {0: "grip"}


@pytest.mark.parametrize(
    ("mode", "action"), [(Mode.ENGAGED, "toggle_engage"), (Mode.HOMING, "discard")]
)
def test_a_hammered_button_stops_without_a_reply_and_starts_nothing(mode, action):
    calls, now_s = [], 0
    buttons = TakeButtons(["a"], lambda call, _: calls.append(call), len, False, lambda: now_s)
    buttons.on_mode("a", mode)
    for now_s in (0, 0.5, 1, 1.5):  # noqa: B007 (the clock reads it)
        buttons.press(action)
        buttons.on_mode("a", Mode.HOLD)
    assert [call.service for call in calls] == ["a/disengage"] * 4
    now_s = 3
    for down in (False, True, False, True):
        buttons.on_controls("right", Controls(stick_click=down))
    assert [call.service for call in calls[4:]] == ["a/engage", "a/disengage"]


def test_one_button_toggles_a_take_and_engaging_can_start_one():
    calls, ready = [], False

    def send(call, on_reply):
        calls.append(call.service)
        on_reply(Reply(ready, ""))

    buttons = TakeButtons(["a", "b"], send, lambda _: None, automatic=True)
    buttons.on_mode("a", Mode.ENGAGED)
    ready = True
    for arm, mode in (("b", Mode.ENGAGED), ("a", Mode.HOLD), ("b", Mode.HOLD)):
        buttons.on_mode(arm, mode)
    assert calls == [topics.START, topics.START, topics.STOP]
    for down in (True, False, True, True):
        buttons.on_controls("left", Controls(secondary=down))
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
    playback = InputPlayback(recording)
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
