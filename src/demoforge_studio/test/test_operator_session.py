"""The operator's side of the studio, through its real link, with a rig that only takes notes."""

import json
from contextlib import ExitStack

import numpy as np
import pytest
from websockets.sync.client import connect

from demoforge_control.retargeting.hand import LOST_S
from demoforge_core.config.base import parse
from demoforge_core.profile import Profile
from demoforge_core.streams.documents import StatusDocument, TakeEvent
from demoforge_core.streams.samples import NS, JointSample, Mode
from demoforge_core.streams.tracked_input import Controls, TrackedPose
from demoforge_leader.keyboard.actions import Reply
from demoforge_studio.operate import session, tracking
from demoforge_studio.operate.config import StudioConfig
from demoforge_studio.operate.session import OperatorSession, RigConnection

TICK_S = 0.02
UP = {"type": "hold", "moves": ["up"], "view_yaw": 0}
NO_KEYS = UP | {"moves": []}
DRAG = {"type": "drag", "marker": "right", "pose": [0.3, 0.3, 0.5, 0, 0, 0, 1]}
DROP = DRAG | {"pose": None}
STICK = {"type": "slide", "side": "left", "control": "stick_y", "value": 1}
TRIGGER = {"type": "slide", "side": "right", "control": "trigger", "value": 1}


class Bench(ExitStack):
    """A session whose ticks the test makes, and a tab that has control of it."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.calls, self.samples, self.ticks = [], [], 1
        self.reply = Reply(True, "")
        for module in (session, tracking):
            monkeypatch.setattr(module, "time", self)
        # The test's tabs send no heartbeat.
        self.config = StudioConfig(profile="ik", real=True, port=0, silence_s=10)
        connection = RigConnection(self._call, lambda *sample: self.samples.append(sample), print)
        self.session = OperatorSession(self.config, connection, started_ns=0)
        self.callback(self.session.close)
        self.session.on_joints("arm", JointSample(1, np.array([0, -1.5, 1.5, -1.5, -1.5, 0]), 0.0))
        self.session.draw()
        self.holder = self.open_tab()
        self.say({"type": "claim"}, NO_KEYS)

    def monotonic(self):
        return self.ticks * TICK_S

    def open_tab(self):
        address = self.session.server.url.replace("http", "ws") + "link"
        return self.enter_context(connect(address, proxy=None, max_queue=None))

    def say(self, *messages, tab=None):
        """Send these, and tick once they have arrived."""
        tab = tab or self.holder
        for message in messages:
            tab.send(json.dumps(message))
        # The first pong may overtake the handling of what came with its ping.
        for _ in range(2):
            assert tab.ping().wait(60)
        self.tick()

    def tick(self, count=1):
        for _ in range(count):
            self.ticks += 1
            self.session.tick(lambda: round(self.monotonic() * NS))

    def set_mode(self, mode):
        self.session.on_status("arm", StatusDocument(mode=mode))

    def published(self, part, kind):
        return [each for name, each in self.samples if name == part and isinstance(each, kind)]

    def hand_travel(self):
        poses = [pose.flat for pose in self.published("right", TrackedPose)]
        return np.ptp(poses, axis=0).max()

    def largest_step_while_tracked(self):
        poses = self.published("right", TrackedPose)
        gaps_ns = np.diff([pose.stamp_ns for pose in poses])
        steps = abs(np.diff([pose.flat for pose in poses], axis=0)).max(axis=1)
        return steps[gaps_ns < LOST_S * NS].max()

    def _call(self, call, on_reply):
        self.calls.append(call.service)
        on_reply(self.reply)


@pytest.fixture
def bench(monkeypatch):
    with Bench(monkeypatch) as running:
        yield running


@pytest.mark.parametrize(
    ("message", "calls"),
    [
        ({"type": "stop"}, ["arm/disengage"]),
        ({"type": "act", "action": "toggle_engage"}, ["arm/disengage"]),
        ({"type": "act", "action": "engage"}, []),
    ],
)
def test_a_tab_without_control_can_stop_and_do_nothing_else(bench, message, calls):
    bench.say(message, tab=bench.open_tab())
    assert bench.calls == calls


@pytest.mark.parametrize("idle", [Mode.HOLD, Mode.POLICY])
@pytest.mark.parametrize(("begin", "end"), [(UP, NO_KEYS), (DRAG, DROP)], ids=["key", "drag"])
def test_what_began_before_engaging_moves_nothing_until_it_begins_afresh(bench, idle, begin, end):
    bench.set_mode(idle)
    bench.say(begin)
    bench.tick(10)
    bench.set_mode(Mode.ENGAGED)
    bench.say(begin)
    bench.tick(10)
    assert bench.hand_travel() < 1e-9
    bench.say(end, begin)
    bench.tick(10)
    assert bench.hand_travel() > 0.02


def test_a_key_held_through_a_stop_does_not_go_on(bench):
    bench.set_mode(Mode.ENGAGED)
    bench.say(UP)
    bench.set_mode(Mode.HOLD)
    bench.set_mode(Mode.ENGAGED)
    bench.samples.clear()
    bench.say(UP)
    bench.tick(10)
    assert bench.hand_travel() < 1e-9


@pytest.mark.parametrize("close", [TRIGGER, {"type": "act", "action": "grip"}])
def test_the_grip_changes_only_while_engaged(bench, close):
    bench.say(close)
    bench.set_mode(Mode.ENGAGED)
    bench.tick()
    assert bench.published("right", Controls)[-1].trigger == 0
    bench.say(close)
    assert bench.published("right", Controls)[-1].trigger == 1


def test_a_stick_lapses_half_a_second_after_the_page_last_renewed_it(bench):
    for _ in range(3):
        bench.say(STICK)
        bench.tick(22)
        assert bench.published("left", Controls)[-1].stick_y == 1
    bench.tick(3)
    assert bench.published("left", Controls)[-1].stick_y == 0


def test_a_stick_that_is_held_at_engaging_counts_only_once_released(bench):
    bench.say(STICK)
    bench.set_mode(Mode.ENGAGED)
    bench.say(STICK)
    assert bench.published("left", Controls)[-1].stick_y == 0
    bench.say(STICK | {"value": 0}, STICK)
    assert bench.published("left", Controls)[-1].stick_y == 1


@pytest.mark.parametrize("tuning", [{"anchor_z": -3.0}, {"coordinate_system": "raw"}])
def test_tuning_the_space_never_makes_a_tracked_marker_jump(bench, tuning):
    bench.set_mode(Mode.ENGAGED)
    profile = bench.config.load_profile().model_dump()
    profile["session"] |= tuning
    # The origin may come before the profile that moved it.
    bench.session.tracking.hands.origin[2, 3] = tuning.get("anchor_z", 0)
    bench.tick(2)
    bench.session.on_profile(parse(Profile, profile, "tuned"))
    bench.samples, before = [], bench.samples
    bench.tick(40)
    assert bench.published("right", TrackedPose)
    bench.samples = before + bench.samples
    assert bench.largest_step_while_tracked() < 1e-9


def test_recentring_a_headset_never_makes_a_tracked_hand_jump(bench):
    def frames(x, recentrings):
        poses = {"right": [x, 1, 0, 0, 0, 0, 1]}
        for _ in range(30):
            bench.say({"type": "frame", "poses": poses, "controls": {}, "recentrings": recentrings})

    bench.samples.clear()
    frames(0.0, recentrings=0)
    frames(0.4, recentrings=1)
    assert bench.hand_travel() == pytest.approx(0.4)
    assert bench.largest_step_while_tracked() == 0


def test_a_stick_that_is_down_when_its_controller_appears_does_not_send_the_arm_home(bench):
    def frame(down=None):
        pad = {"axes": [0] * 4, "buttons": [False, False, down, False]}
        pads = {} if down is None else {"left": pad}
        return {"type": "frame", "poses": {}, "controls": pads, "recentrings": 0}

    bench.say(frame(True), frame(), frame(True))
    assert "arm/home" not in bench.calls
    bench.say(frame(False), frame(True), frame(True))
    assert bench.calls.count("arm/home") == 1


def test_a_long_way_home_is_a_question_until_it_is_answered(bench):
    bench.reply = Reply(False, "confirm_home: the base turns 189 degrees; ask within 5 s")
    bench.say({"type": "act", "action": "reset"})
    assert bench.session.status.headline().splitlines()[1:] == [
        "SEND ARM HOME? IT IS A LONG WAY",
        "the base turns 189 degrees; ask within 5 s",
        "To confirm, press again.",
    ]
    bench.reply = Reply(True, "")
    bench.say({"type": "act", "action": "reset"})
    assert (bench.calls, bench.session.status.alerts()) == (["arm/home"] * 2, [])


def test_the_headsets_sign_shows_a_problem_and_a_refusal(bench):
    for event, problems in (("start", ()), ("problem", ("the arm stalled",))):
        bench.session.status.takes.on_event(
            TakeEvent(event=event, take="one", stamp_ns=1, problems=problems)
        )
    assert bench.session.status.headline("engage arm refused: hand_far").splitlines() == [
        "Waiting | Recording",
        "PROBLEM IN ONE",
        "the arm stalled",
        "engage arm refused: hand_far",
    ]
