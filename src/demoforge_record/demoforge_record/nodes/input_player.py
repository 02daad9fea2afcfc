"""Stands in for the operator: it engages, and publishes a recorded input at its own pace."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt

from demoforge_core.config import Config
from demoforge_core.documents import StatusDocument, TakeEvent
from demoforge_core.errors import DemoforgeError
from demoforge_core.rig import RigConfig
from demoforge_core.samples import NS, Mode
from demoforge_core.share import expand_home
from demoforge_core.tracked import MOTION, Controls, InputSample
from demoforge_leader.keys.actions import Call, Reply, service_peers
from demoforge_leader.nodes.caller import Caller
from demoforge_leader.take_buttons import BUTTONS
from demoforge_record.input_replay import Playback, read_recording
from demoforge_record.input_replay.playback import Heard
from demoforge_ros import encode, topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.spin import run

_TICK_S = 0.005
_HOLD_S = 0.02
_RETRY_S = 0.2
_PATIENCE_S = 60.0
_APPROACH_S = 15.0
_NO_REASON_TO_WAIT = ("already_engaged", "not_configured")

Steps = Iterator[None]


class InputPlayerConfig(RigConfig):
    recording: str = ""
    """A bag with input topics, an Isaac Teleop MCAP, or an Isaac Sim episode file."""
    episode: NonNegativeInt = 0
    """Which one, of an episode file."""
    loop: bool = False
    """Whether to start again at the end, rather than exit."""
    auto_record: bool = False
    """Whether engaging starts a take, so that playing waits for that."""


class Seek(Config):
    start_s: NonNegativeFloat = 0.0
    """Where in the recording to play from. Setting it while it plays seeks."""


class InputPlayer(RigNode):
    """Its routine is a generator, which the timer resumes."""

    def __init__(self) -> None:
        super().__init__("input_player")
        self._config = Parameters(self, InputPlayerConfig(), ("loop",))
        self._seek = Parameters(self, Seek(), ("start_s",), self._on_seek)
        config = self._config.value
        if not config.recording:
            raise DemoforgeError("name what to play, as in recording:=DATASET/bags/TAKE.")
        self._recording = read_recording(expand_home(config.recording), config.episode)
        self._playback, self._sought = Playback(self._recording, self._seek.value.start_s), False
        self._arms = list(config.load_brief().robot.arms)
        self._caller = Caller(self, service_peers(self._arms))
        self._poses = {part: self.publisher(topic) for part, topic in topics.INPUT_POSES.items()}
        self._joys = {side: self.publisher(topic) for side, topic in topics.INPUT_JOYS.items()}
        self._modes: dict[str, int] = {}
        self._take, self._doing, self._let_go = "", "starting", ""
        self._held: list[Heard] = []
        self._held_s = 0.0
        for arm in self._arms:
            hear = partial(self._on_status, arm)
            self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, hear)
        self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        self._routine = self._operate()
        self.every(_TICK_S, self._tick)

    def health(self) -> Health:
        place = round(self._playback.position_s, 2)
        return Health(self._doing, values={"position_s": place, "dropped": self._recording.dropped})

    def _on_seek(self, seek: Seek) -> None:
        Playback(self._recording, seek.start_s)  # It refuses a time past the end.
        self._sought = True

    def _on_status(self, arm: str, status: StatusDocument) -> None:
        self._modes[arm] = status.mode
        if self._doing == "playing" and status.note and not Mode(status.mode).engaged:
            self._let_go = f"{arm} let go at {self._playback.position_s:.1f} s: {status.note}"

    def _on_take_event(self, event: TakeEvent) -> None:
        if event.event in ("start", "stop", "discard"):
            self._take = event.take if event.event == "start" else ""

    def _tick(self) -> None:
        self._caller.poll()
        next(self._routine, None)

    def _operate(self) -> Steps:
        if dropped := self._recording.dropped:
            self.get_logger().warning(f"{dropped} pose(s) are zero or not finite, and are dropped")
        if any(getattr(sample, "frame", "") == MOTION for _, sample in self._playback.upcoming()):
            self.get_logger().warning(
                "this is relative motion, so it starts where the tools are now"
            )
        while self._sought or self._config.value.loop or self._doing == "starting":
            self._sought = False
            self._playback.seek(self._seek.value.start_s)
            yield from self._engage()
            yield from self._play()
            yield from self._disengage()
        if self._let_go:
            raise DemoforgeError(f"not all of the recording was followed, as {self._let_go}")
        self.get_logger().info("the recording has ended")
        self.exit_status = 0

    def _engage(self) -> Steps:
        """A hand that the recording lacks leaves its arm alone."""
        self._held = [(part, _at_rest(sample)) for part, sample in self._playback.upcoming()]
        lacking = ("input_stale", "tracking_lost") if self._lacks_a_hand() else ()
        self._doing, deadline = "engaging", time.monotonic() + _PATIENCE_S
        while self._doing or not self._is_engaged():
            replies: list[Reply] = []
            yield from self._call_all(topics.ENGAGE, replies)
            refusals = [reply.message for reply in replies if not reply.success]
            waiting = [r for r in refusals if not r.startswith((*_NO_REASON_TO_WAIT, *lacking))]
            self._doing = waiting[0] if waiting else ""
            if time.monotonic() > deadline:
                raise DemoforgeError(f"nothing engages: {'; '.join(dict.fromkeys(refusals))}")
            yield from self._holding(lambda: False, _RETRY_S)
            if not waiting:
                self._doing = "waiting for the arms to reach the hands"
                yield from self._holding(self._have_arrived, _APPROACH_S)
                self._doing = ""
        if self._config.value.auto_record:
            self._doing = "waiting for the take to start"
            yield from self._holding(lambda: bool(self._take), _PATIENCE_S)

    def _have_arrived(self) -> bool:
        return Mode.ENGAGING not in self._modes.values()

    def _is_engaged(self) -> bool:
        return any(Mode(mode).engaged for mode in self._modes.values())

    def _play(self) -> Steps:
        self._doing, playback, last_s = "playing", self._playback, time.monotonic()
        offset_ns = self.now_ns() - self._recording.samples[0][1].stamp_ns
        offset_ns -= round(playback.position_s * NS)
        while not (playback.ended or self._sought):
            yield
            before_s, last_s = last_s, time.monotonic()
            for part, sample in playback.advance(last_s - before_s):
                self._publish(part, sample, sample.stamp_ns + offset_ns)

    def _disengage(self) -> Steps:
        self._held = []
        yield from self._call_all(topics.DISENGAGE, [])
        if self._config.value.auto_record:
            yield from self._holding(lambda: not self._take, _PATIENCE_S)

    def _lacks_a_hand(self) -> bool:
        poses = {part for part, sample in self._held if not isinstance(sample, Controls)}
        return not poses >= set(self._joys)

    def _call_all(self, service: str, replies: list[Reply]) -> Steps:
        for arm in self._arms:
            self._caller.send(Call(service.format(arm)), replies.append)
        yield from self._holding(lambda: len(replies) == len(self._arms), _PATIENCE_S)

    def _holding(self, condition: Callable[[], bool], patience_s: float) -> Steps:
        deadline = time.monotonic() + patience_s
        while not condition() and (now_s := time.monotonic()) < deadline:
            if now_s - self._held_s >= _HOLD_S:
                self._held_s = now_s
                self._publish_all(self._held)
            yield

    def _publish_all(self, samples: Iterable[Heard]) -> None:
        for part, sample in samples:
            self._publish(part, sample, self.now_ns())

    def _publish(self, part: str, sample: InputSample, stamp_ns: int) -> None:
        """Without the buttons that engage and record, since this node does that itself."""
        muted: dict[str, Any] = {}
        if is_joy := isinstance(sample, Controls):
            muted = {button: False for side, button in BUTTONS if side == part}
        message = encode.tracked(replace(sample, stamp_ns=stamp_ns, **muted), self.frame_prefix)
        (self._joys if is_joy else self._poses)[part].publish(message)


def _at_rest(sample: InputSample) -> InputSample:
    if isinstance(sample, Controls):
        return Controls(0, sample.trigger, sample.squeeze)
    return sample


def main() -> None:
    run(InputPlayer)
