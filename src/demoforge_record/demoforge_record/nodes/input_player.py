"""Stands in for the operator: it engages, and publishes a recorded input at its own pace."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.hand import LOST_S
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_core.config.base import Config, parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Pose, limit_step, unflatten
from demoforge_core.profile import Profile
from demoforge_core.streams.documents import ProfileDocument, StatusDocument, TakeEvent
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, Mode
from demoforge_core.streams.tracked_input import MOTION, Controls, InputSample
from demoforge_leader.keyboard.actions import Reply, ServiceCall, service_peers
from demoforge_leader.nodes.caller import ServiceCaller
from demoforge_leader.take_buttons import BUTTONS
from demoforge_record.playback import InputPlayback, InputRecording, read_recording
from demoforge_record.playback.lead_in import RigPose, lead_in, recorded_anchors
from demoforge_record.playback.schedule import Heard
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Topic

_TICK_S = 0.005
_HOLD_S = 0.02
_RETRY_S = 0.2
_PATIENCE_S = 60.0
_ARRIVAL_S = 15.0
_ARRIVED_M, _ARRIVED_RAD = 0.02, 0.1
_LEADING = "leading the arms to the recording's start"
_NO_REASON_TO_WAIT = (RefusalCode.ALREADY_ENGAGED, RefusalCode.NOT_CONFIGURED)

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


class SeekParameters(Config):
    start_s: NonNegativeFloat = 0.0
    """Where in the recording to play from. Setting it while it plays seeks."""


class InputPlayer(RigNode):
    """Plays a recorded input as an operator would.

    Its routine is a generator, which the timer resumes.
    """

    def __init__(self) -> None:
        super().__init__("input_player")
        self._config = Parameters(self, InputPlayerConfig(), ("loop",))
        self._seek = Parameters(self, SeekParameters(), ("start_s",), self._on_seek)
        config = self._config.value
        if not config.recording:
            raise DemoforgeError("name what to play, as in recording:=DATASET/bags/TAKE.")
        self._path = expand_home(config.recording)
        self._recording = read_recording(self._path, config.episode)
        self._playback = InputPlayback(self._recording, self._seek.value.start_s)
        self._sought = False
        self._names = SceneNames(config.load_brief())
        self._arms = list(self._names.robot.arms)
        self._caller = ServiceCaller(self, service_peers(self._arms))
        self._poses = {part: self.publisher(topic) for part, topic in topics.INPUT_POSES.items()}
        self._joys = {side: self.publisher(topic) for side, topic in topics.INPUT_JOYS.items()}
        self._modes: dict[str, int] = {}
        self._take, self._doing, self._disengaged = "", "starting", ""
        self._held: list[Heard] = []
        self._held_s = 0.0
        self._triggers: dict[str, Controls] = {}
        self._binding: ProfileBinding | None = None
        self._newest: dict[Topic, Pose] = {}
        of_an_arm = topics.TARGET_POSE, topics.TCP_POSE
        self._watched = [topic.of(arm).newest() for topic in of_an_arm for arm in self._arms]
        self._watched.append(topics.INPUT_ORIGIN)
        self._collectors = [self.on_demand(t, partial(self._on_pose, t)) for t in self._watched]
        self.subscribe_document(topics.PROFILE, ProfileDocument, self._on_profile)
        for arm in self._arms:
            hear = partial(self._on_status, arm)
            self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, hear)
        self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        self._routine = self._operate()
        self.every(_TICK_S, self._tick)

    def health(self) -> Health:
        place = round(self._playback.position_s, 2)
        return Health(self._doing, values={"position_s": place, "dropped": self._recording.dropped})

    def _on_seek(self, seek: SeekParameters) -> None:
        InputPlayback(self._recording, seek.start_s)  # It refuses a time past the end.
        self._sought = True

    def _on_status(self, arm: str, status: StatusDocument) -> None:
        self._modes[arm] = status.mode
        if self._doing in (_LEADING, "playing") and status.note and not Mode(status.mode).engaged:
            self._disengaged = (
                f"{arm} disengaged at {self._playback.position_s:.1f} s: {status.note}"
            )

    def _on_profile(self, document: ProfileDocument) -> None:
        self._binding = ProfileBinding(
            parse(Profile, document.profile, topics.PROFILE.name), self._names
        )

    def _on_pose(self, topic: Topic, message: Any) -> None:
        self._newest[topic] = unflatten(decode.pose(message).values)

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
            yield from self._go_to_start()
            self._doing = "playing"
            yield from self._play(self._recording, self._playback)
            yield from self._disengage()
        if self._disengaged:
            raise DemoforgeError(f"not all of the recording was followed, as {self._disengaged}")
        self.get_logger().info("the recording has ended")
        self.exit_status = 0

    def _go_to_start(self) -> Steps:
        """Engage with the hands at the tools, and lead them to the recording's start."""
        start = self._playback.upcoming()
        anchors = {}
        if self._recording.from_own_bag:
            anchors = recorded_anchors(self._path, self._arms, min(s.stamp_ns for _, s in start))
        self._doing = "waiting for the controller and the arms"
        yield from self._holding(self._has_heard_the_rig, _PATIENCE_S)
        if not self._has_heard_the_rig():
            missing = [topic.name for topic in self._watched if topic not in self._newest]
            silent = ", ".join(missing) or topics.PROFILE.name
            raise DemoforgeError(f"nothing engages: no message on {silent}.")
        # After this gap the controller takes the hands' leap to the tools for no motion.
        yield from self._holding(lambda: False, LOST_S + _HOLD_S)
        self._doing, deadline = "engaging", time.monotonic() + _PATIENCE_S
        while True:
            # Anew each time, since a refusal may move the command to the arm.
            way = lead_in(self._rig_pose(), start, self._triggers, anchors)
            self._held = InputPlayback(way).upcoming()
            yield from self._holding(lambda: False, _RETRY_S)
            replies: dict[str, Reply] = {}
            yield from self._call_all(topics.ENGAGE, replies)
            refusals = {
                arm: refusal
                for arm, reply in replies.items()
                if not reply.success and (refusal := Refusal.from_text(reply.message))
            }
            waiting = [str(each) for arm, each in refusals.items() if self._must_wait(arm, each)]
            if not waiting and self._is_engaged():
                break
            self._doing = waiting[0] if waiting else "engaging"
            if time.monotonic() > deadline:
                reasons = "; ".join(dict.fromkeys(map(str, refusals.values())))
                raise DemoforgeError(f"nothing engages: {reasons}")
        self._doing = _LEADING
        yield from self._play(way, InputPlayback(way))
        if self._sought:
            return
        self._held = [(part, _at_rest(sample)) for part, sample in start]
        yield from self._holding(lambda: False, _RETRY_S)
        yield from self._holding(self._have_arrived, _ARRIVAL_S)
        if self._config.value.auto_record:
            self._doing = "waiting for the take to start"
            yield from self._holding(lambda: bool(self._take), _PATIENCE_S)

    def _must_wait(self, arm: str, refusal: Refusal) -> bool:
        """Whether to try again after this refusal.

        A hand that the recording lacks leaves its arm alone.
        """
        assert self._binding
        role = self._binding.roles[arm]
        parts = {part for part, s in self._held if not (role.side and isinstance(s, Controls))}
        side = role.side or role.grasp_side
        return (not side or side in parts) and refusal.code not in _NO_REASON_TO_WAIT

    def _has_heard_the_rig(self) -> bool:
        self._collect()
        return self._binding is not None and len(self._newest) == len(self._watched)

    def _collect(self) -> None:
        for collect in self._collectors:
            collect()

    def _arm_poses(self, topic: Topic) -> dict[str, Pose]:
        self._collect()
        return {arm: self._newest[topic.of(arm).newest()] for arm in self._arms}

    def _rig_pose(self) -> RigPose:
        """Give where the tools are commanded to be, and the tracking space's origin."""
        assert self._binding
        tools = self._arm_poses(topics.TARGET_POSE)
        return RigPose(self._binding, self._newest[topics.INPUT_ORIGIN], tools)

    def _have_arrived(self) -> bool:
        tools = self._arm_poses(topics.TCP_POSE)
        return all(
            limit_step(tools[arm], target, _ARRIVED_M, _ARRIVED_RAD) is target
            for arm, target in self._arm_poses(topics.TARGET_POSE).items()
        )

    def _is_engaged(self) -> bool:
        return any(Mode(mode).engaged for mode in self._modes.values())

    def _play(self, recording: InputRecording, playback: InputPlayback) -> Steps:
        """Publish a recording by its own stamps, so that a stall of this node loses no hand."""
        last_s = time.monotonic()
        offset_ns = self.now_ns() - recording.samples[0][1].stamp_ns
        offset_ns -= round(playback.position_s * NS)
        while not (playback.ended or self._sought):
            yield
            before_s, last_s = last_s, time.monotonic()
            for part, sample in playback.advance(last_s - before_s):
                self._publish(part, sample, sample.stamp_ns + offset_ns)

    def _disengage(self) -> Steps:
        self._held = []
        yield from self._call_all(topics.DISENGAGE, {})
        if self._config.value.auto_record:
            yield from self._holding(lambda: not self._take, _PATIENCE_S)

    def _call_all(self, service: str, replies: dict[str, Reply]) -> Steps:
        for arm in self._arms:
            self._caller.send(ServiceCall(service.format(arm)), partial(replies.__setitem__, arm))
        yield from self._holding(lambda: len(replies) == len(self._arms), _PATIENCE_S)

    def _holding(self, condition: Callable[[], bool], patience_s: float) -> Steps:
        """Keep publishing the held samples until `condition` holds or `patience_s` has passed."""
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
        """Publish a sample, without the buttons that engage and record: this node does that."""
        muted: dict[str, Any] = {}
        if isinstance(sample, Controls):
            self._triggers[part] = sample
            muted = {button: False for side, button in BUTTONS if side == part}
        message = encode.tracked(replace(sample, stamp_ns=stamp_ns, **muted), self.frame_prefix)
        (self._joys if isinstance(sample, Controls) else self._poses)[part].publish(message)


def _at_rest(sample: InputSample) -> InputSample:
    if isinstance(sample, Controls):
        return Controls(0, sample.trigger, sample.squeeze)
    return sample


def main() -> None:
    run(InputPlayer)
