"""Records each take into a bag of its own."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rclpy.serialization import serialize_message

from demoforge_core.config import Config
from demoforge_core.documents import TakeEvent
from demoforge_core.errors import DemoforgeError
from demoforge_core.task import load_task
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.writers import BagTopic, find_writer
from demoforge_record.recording import Recording
from demoforge_record.traffic import TICKS_A_SECOND, Traffic
from demoforge_ros import encode, topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.qos import qos_profile
from demoforge_ros.spin import run
from demoforge_ros.topics import Delivery, Topic

_PEERS = {
    topics.JOINT_STATES: "sim_bridge or the arm's driver",
    topics.TCP_POSE: "sim_bridge or the arm's driver",
    topics.WRENCH: "sim_bridge or the arm's driver",
    topics.COMMAND: "the controller",
    topics.TARGET_POSE: "the controller",
    topics.CONTROL_STATE: "the controller",
    topics.LEADER: "the leader",
    topics.LEADER_INFO: "the leader",
    topics.SIM_STATE: "sim_bridge",
    topics.SIM_SCENE: "sim_bridge",
    topics.SCRIPT: "scripted_operator",
}
_ESSENTIAL = (topics.JOINT_STATES, topics.COMMAND)


class RecorderConfig(Config):
    task: str = "carrot_in_pot"
    """A built-in task or a path. It gives the arms and the default instruction."""
    out: str = ""
    """Bags go under this folder's bags/. If empty, metadata_writer says which dataset is open."""
    writer: str = "mcap"
    """What writes the bags: mcap, or rosbag2 where rosbag2_py is installed."""
    operator: str = ""
    """Who is demonstrating. It is stored with each take that starts from now on."""
    instruction: str = ""
    """What the next takes show. If empty, the task's instruction."""
    notes: str = ""
    """Any text to store with the next takes."""


@dataclass(frozen=True)
class _Input:
    """A topic that a take may have to wait for."""

    topic: Topic
    stored: BagTopic
    subscription: Any
    peer: str
    essential: bool


class Recorder(RigNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._config = Parameters(self, RecorderConfig(), ("operator", "instruction", "notes"))
        config = self._config.value
        self._task = load_task(config.task)
        writer = find_writer(config.writer)
        self._closing = False

        # It is read for every message, and the node's clock is many times dearer.
        simulated = self.get_parameter("use_sim_time").value
        self._traffic = Traffic(self.now_ns if simulated else time.time_ns)
        self._events = self.publisher(topics.TAKE_EVENTS)
        events = self._stored(topics.TAKE_EVENTS)
        self._recording = Recording(
            self._traffic, writer, events, self._announce, self._on_fault, self.now_ns
        )
        self._inputs: list[_Input] = []
        for arm in self._task.robot.arms:
            for kind in topics.RECORDED_FOR_AN_ARM:
                self._record(kind, kind.of(arm))
        for kind in topics.RECORDED_ONCE:
            if kind != topics.TAKE_EVENTS:
                self._record(kind, kind)
        # The controller is silent until the arm reports, so the arm is the one to name first.
        self._inputs.sort(key=lambda source: list(_PEERS.values()).index(source.peer))

        if config.out:
            self._recording.use_dataset(Path(config.out).expanduser().absolute())
        else:
            self.subscribe(topics.DATASET, self._on_dataset)
        self.every(1 / TICKS_A_SECOND, self._recording.tick)

        recording = self._recording
        self.serve(topics.START, lambda: self._reported(self._start()))
        self.serve_bool(topics.STOP, lambda keep: self._reported(self._stop(keep)))
        self.serve(topics.DISCARD, lambda: self._reported(f"discarded {recording.discard()}"))
        self.serve(topics.UNDO_DISCARD, lambda: f"restored {recording.undo_discard()}")
        self.serve(topics.REJECT_PREVIOUS, lambda: f"rejected {recording.reject_previous()}")

    def health(self) -> Health:
        recording = self._recording
        if not recording.take:
            health = self._obstacle() or Health("ready")
        elif recording.destination and recording.destination.fault:
            health = Health.error(f"recording {recording.take}; {recording.destination.fault}")
        else:
            health = Health(f"recording {recording.take}")
        return replace(health, values={"queue_depth": recording.disk.depth})

    def close(self, hurried: Callable[[], bool]) -> None:
        self._closing = True
        try:
            if take := self._recording.take:
                self._recording.stop("keep", ("interrupted: the recorder was shut down mid-take",))
                self.get_logger().warning(f"{take} was interrupted, and is kept")
            while self._recording.busy and not hurried():
                self.executor.spin_once(timeout_sec=0.1)
        finally:
            self._recording.finish()

    def _stored(self, topic: Topic) -> BagTopic:
        # A missing definition is refused now rather than in the first take.
        message_definition(topic.type)
        # A bag keeps the names of the topic table, so it becomes a take however they are remapped.
        name = self.resolve_topic_name(topic.name, only_expand=True)
        return BagTopic(name, topic.type, topic.latched, qos_profile(topic).depth)

    def _record(self, kind: Topic, topic: Topic) -> None:
        stored = self._stored(topic)
        # With a queue of one, a latched message could replace another that has not been read.
        queued = replace(topic, delivery=Delivery.HISTORY) if topic.latched else topic
        subscription = self.subscribe(queued, self._traffic.receiver(stored), raw=True)
        # A snapshot is sent only in answer to a start.
        if kind != topics.CONTROL_SNAPSHOT:
            self._inputs.append(
                _Input(topic, stored, subscription, _PEERS[kind], kind in _ESSENTIAL)
            )

    def _obstacle(self) -> Health | None:
        """Why the next take cannot start."""
        destination = self._recording.destination
        if destination is None:
            return Health.waiting("metadata_writer", topics.DATASET.name)
        if destination.fault:
            return Health.error(destination.fault)
        if self._closing:
            return Health.warning("shutting down")
        if destination.ledger is None:
            return Health.waiting("the disk", str(destination.folders.dataset))
        for source in self._inputs:
            if self._is_awaited(source):
                return Health.waiting(source.peer, source.topic.name)
        return None

    def _is_awaited(self, source: _Input) -> bool:
        if source.essential:
            return not self._traffic.is_flowing(source.stored)
        if self._traffic.has_delivered(source.stored):
            return False
        return bool(self.count_publishers(self.resolve_topic_name(source.topic.name)))

    def _start(self) -> str:
        if not self._recording.take and (obstacle := self._obstacle()):
            raise DemoforgeError(obstacle.message)
        # A latched message goes with its publisher, or a person's take would be labelled scripted.
        for source in self._inputs:
            if not source.subscription.get_publisher_count():
                self._traffic.unlatch(source.stored)
        config = self._config.value
        instruction = config.instruction or self._task.instruction
        return self._recording.start(config.operator, instruction, config.notes)

    def _stop(self, keep: bool) -> str:
        if keep:
            return f"kept {self._recording.stop('keep')}"
        return f"rejected {self._recording.stop('reject')}"

    def _reported(self, reply: str) -> str:
        """So that no one acts on a "ready" or a "recording" that is up to a second old."""
        self.report()
        return reply

    def _on_fault(self) -> None:
        self.report()
        if self._closing:
            self.exit_status = 1

    def _announce(self, event: TakeEvent) -> bytes:
        data: bytes = serialize_message(encode.document(event))
        self._events.publish(data)
        return data

    def _on_dataset(self, message: Any) -> None:
        if not Path(message.data).is_absolute():
            raise DemoforgeError(f"{message.data!r} is not an absolute path")
        self._recording.use_dataset(Path(message.data))


def main() -> None:
    run(Recorder)
