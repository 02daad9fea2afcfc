"""Records each take into a bag of its own."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat
from std_srvs.srv import SetBool

from demoforge_core.config.real_cameras import load_cameras
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import SetupDocument, TakeEvent
from demoforge_core.streams.samples import NS
from demoforge_data.take.problems import ProblemCode
from demoforge_record.bags.writers import find_writer
from demoforge_record.nodes.subscriptions import RecorderSubscriptions
from demoforge_record.recorder import stop_reply
from demoforge_record.recorder.dataset_choice import DatasetChoice
from demoforge_record.recorder.destination import SpaceLimits
from demoforge_record.recorder.recent_messages import TICKS_A_SECOND
from demoforge_record.recorder.recording import Recording
from demoforge_record.recorder.watch.take_watch import TakeWatch
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.cdr import string_message
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.late_reply import LateReply, serve_late
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.rivals import RivalWatch
from demoforge_ros.node.spin import run

_LOOK_S = 0.5
_RIVALS_S = 0.25
_ONE_PUBLISHER_AN_ARM = (topics.JOINT_STATES, topics.COMMAND, topics.LEADER)
_INTERRUPTED = ProblemCode.INTERRUPTED.stored("the recorder was shut down mid-take")
_UNCOUNTED = (
    "this DDS gives no sequence numbers, so some lost messages cannot be counted. "
    "They show only as gaps"
)


class RecorderConfig(RigConfig):
    out: str = ""
    """Bags go under this folder's bags/. If empty, metadata_writer says which dataset is open."""
    cameras: str = ""
    """A file that names real cameras' topics."""
    writer: str = "mcap"
    """What writes the bags: mcap, or rosbag2 where rosbag2_py is installed."""
    operator: str = ""
    """Who is demonstrating. It is stored with each take that starts from now on."""
    instruction: str = ""
    """What the next takes show, or the number of one of the task's. If empty, its first."""
    notes: str = ""
    """Any text to store with the next takes."""
    reserve_mb: NonNegativeFloat = SpaceLimits.reserve_mb
    """With less free space than this, a take is stopped and none starts."""
    low_space_mb: NonNegativeFloat = SpaceLimits.low_mb
    """With less free space than this, it warns."""


class Recorder(RigNode):
    """The node that serves `recorder/*`, and reports on the take in progress."""

    def __init__(self) -> None:
        super().__init__("recorder")
        self._config = Parameters(self, RecorderConfig(), ("operator", "instruction", "notes"))
        config = self._config.value
        self._task = task = config.load_brief()
        writer = find_writer(config.writer)
        self._closing = False
        self._choice = DatasetChoice()
        # With a folder of its own, it takes no notice of any metadata_writer.
        session = [topics.TAKE_EVENTS] if config.out else [topics.DATASET, topics.TAKE_EVENTS]
        arms = [topic.of(arm) for arm in task.robot.arms for topic in _ONE_PUBLISHER_AN_ARM]
        self._other_session = RivalWatch(self, [topic.name for topic in session])
        self._rivals = RivalWatch(self, [topic.name for topic in session + arms])

        profile = config.load_profile() if config.profile else None
        self._subscribed = subscribed = RecorderSubscriptions(
            self, task.robot, load_cameras(config.cameras), profile
        )
        setup = SetupDocument(
            task=task.name,
            robot=task.robot.name,
            profile=config.profile_name(),
            cameras=subscribed.cameras,
            topics=subscribed.extras,
        )
        self.publisher(topics.SETUP).publish(encode.document(setup))
        self._events = self.publisher(topics.TAKE_EVENTS)
        self._recording = recording = Recording(
            subscribed.recent,
            writer,
            subscribed.stored(topics.TAKE_EVENTS),
            self._announce,
            self._on_fault,
            self.now_ns,
            SpaceLimits(config.reserve_mb, config.low_space_mb),
        )
        if config.out:
            recording.use_dataset(Path(config.out).expanduser().absolute())
        else:
            self.subscribe(topics.DATASET, self._on_dataset)
        self.every(1 / TICKS_A_SECOND, self._tick)
        self.every(_RIVALS_S, self._note_rivals)
        if subscribed.cameras or subscribed.extras:
            self.every(_LOOK_S, lambda: subscribed.look_for_feeds(recording.busy))

        self.serve(topics.START, lambda: self._reported(self._start()))
        serve_late(self, SetBool, topics.STOP, self._stop)
        self.serve(topics.DISCARD, lambda: self._reported(f"discarded {recording.discard()}"))
        self.serve(topics.UNDO_DISCARD, lambda: self._revise("restored", recording.undo_discard))
        self.serve(
            topics.REJECT_PREVIOUS, lambda: self._revise("rejected", recording.reject_previous)
        )

    def health(self) -> Health:
        recording, destination = self._recording, self._recording.destination
        doing = f"recording {recording.take}" if recording.take else "ready"
        if not recording.take and (obstacle := self._obstacle()):
            health = obstacle
        elif recording.take and destination and destination.fault:
            health = Health.error("; ".join([doing, *recording.troubles, destination.fault]))
        elif troubles := "; ".join(recording.troubles):
            health = Health.warning(f"{doing}; {troubles}, so discard this take and redo it")
        elif destination and destination.is_low:
            health = Health.warning(f"{doing}; low space: {destination.free_mb / 1000:.1f} GB left")
        elif self._choice.ignored:
            health = Health.warning(f"{doing}; {self._describe_ignored()}")
        else:
            health = Health(doing)
        counting = "counted" if self._subscribed.counts_every_loss() else _UNCOUNTED
        values: dict[str, object] = {"queue_depth": recording.disk.depth, "lost_messages": counting}
        values |= {f"{name} Hz": rate for name, rate in self._subscribed.recent.rates_hz().items()}
        return replace(health, values=values)

    def close(self, hurried: Callable[[], bool]) -> None:
        self._closing = True
        try:
            self._recording.disk.poll()
            if self._recording.take:
                watch = self._recording.watch()
                take = self._recording.interrupt((_INTERRUPTED, *self._remarks(watch)))
                outcome = "damaged" if watch.troubles else "kept"
                self.get_logger().warning(f"{take} was interrupted, and is {outcome}")
            while self._recording.busy and not hurried():
                self.executor.spin_once(timeout_sec=0.1)
        finally:
            self._recording.finish()
            self._subscribed.close()

    def _tick(self) -> None:
        self._recording.tick()
        if self._choice.candidate:
            self._choice.tick(contested=bool(self._other_session.fault()))
            self._follow_choice()

    def _note_rivals(self) -> None:
        fault = self._rivals.fault()
        if fault:
            self._subscribed.note_rival()
        if fault and self._recording.take:
            self._recording.note("rival", fault)

    def _obstacle(self) -> Health | None:
        """Say why the next take cannot start, if it cannot."""
        destination = self._recording.destination
        if fault := self._rivals.fault():
            return Health.error(fault)
        if destination is None and self._choice.ignored:
            return Health.error(f"no dataset: {self._describe_ignored()}")
        if destination is None or self._choice.candidate:
            return Health.waiting("metadata_writer", topics.DATASET.name)
        if destination.fault:
            return Health.error(destination.fault)
        if self._closing:
            return Health.warning("shutting down")
        if destination.history is None:
            return Health.waiting("the disk", str(destination.folders.dataset))
        if awaited := self._subscribed.awaited():
            return Health.waiting(awaited.peer, awaited.name)
        return None

    def _start(self) -> str:
        if not self._recording.take and (obstacle := self._obstacle()):
            raise DemoforgeError(obstacle.message)
        self._subscribed.forget_the_departed()
        config = self._config.value
        instruction = self._task.instruction(config.instruction)
        streams = self._subscribed.watched()
        return self._recording.start(config.operator, instruction, config.notes, streams)

    def _stop(self, request: Any, reply: LateReply) -> None:
        """Stop the take, or discard one that was started by accident.

        The reply waits for the disk, and by then the take's last messages have been judged.
        """
        recording, keep = self._recording, bool(request.data)
        watch, take = recording.watch(), recording.take
        self._note_rivals()
        duration_s = (self.now_ns() - watch.start_ns) / NS
        # Whoever runs it by hand, with a folder of its own, may well mean to record a resting arm.
        min_undriven_s = 0 if self._config.value.out else stop_reply.MIN_UNDRIVEN_TAKE_S
        accident = stop_reply.why_accidental(watch, duration_s, min_undriven_s) if keep else ""

        def saved(fault: str) -> None:
            if fault:
                reply.decide(False, fault)
            elif accident:
                reply.decide(True, f"discarded {take}: {accident}. undo_discard brings it back")
            else:
                reply.decide(True, stop_reply.describe_stop(take, keep, watch))

        if accident:
            recording.discard(self._remarks(watch), saved)
        else:
            recording.stop("keep" if keep else "reject", self._remarks(watch), saved)
        self.report()

    def _remarks(self, watch: TakeWatch) -> tuple[str, ...]:
        """List what the take should say of itself, without being invalid for it."""
        remarks = [stop_reply.UNDRIVEN] if watch.driven is False else []
        if not self._subscribed.counts_every_loss():
            remarks.append(_UNCOUNTED)
        return tuple(remarks)

    def _revise(self, verb: str, revise: Callable[[], str]) -> str:
        """Change an earlier take, unless the call may have come from another rig."""
        if fault := self._rivals.fault():
            raise DemoforgeError(fault)
        return f"{verb} {revise()}"

    def _reported(self, reply: str) -> str:
        """Publish the node's health and return `reply`, so that no one acts on a stale state."""
        self.report()
        return reply

    def _on_fault(self) -> None:
        self.report()
        if self._closing:
            self.exit_status = 1

    def _announce(self, event: TakeEvent) -> bytes:
        data = string_message(event.model_dump_json())
        self._events.publish(data)
        if event.event == "problem":
            lost = [f"{count} message(s) were lost on {name}" for name, count in event.lost.items()]
            troubles = "; ".join([*event.problems, *lost])
            self.get_logger().warning(f"{event.take} is damaged: {troubles}")
            self.report()
        return data

    def _on_dataset(self, message: Any) -> None:
        if not Path(message.data).is_absolute():
            raise DemoforgeError(f"{message.data!r} is not an absolute path")
        self._choice.hear(Path(message.data), contested=bool(self._other_session.fault()))
        self._follow_choice()

    def _follow_choice(self) -> None:
        if self._choice.chosen:
            self._recording.use_dataset(self._choice.chosen)

    def _describe_ignored(self) -> str:
        return (
            f"not recording into {self._choice.ignored}, which was named while two rigs met. "
            "If it is this rig's, restart its metadata_writer"
        )


def main() -> None:
    run(Recorder)
