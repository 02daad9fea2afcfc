"""Records each take into a bag of its own."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat

from demoforge_core.documents import SetupDocument, TakeEvent
from demoforge_core.errors import DemoforgeError
from demoforge_core.real_cameras import load_cameras
from demoforge_core.rig import RigConfig
from demoforge_record.bags.writers import find_writer
from demoforge_record.destination import SpaceLimits
from demoforge_record.nodes.inputs import Input, Inputs
from demoforge_record.recording import Recording
from demoforge_record.traffic import TICKS_A_SECOND
from demoforge_ros import encode, topics
from demoforge_ros.cdr import string_message
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.spin import run

_LOOK_S = 0.5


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
    def __init__(self) -> None:
        super().__init__("recorder")
        self._config = Parameters(self, RecorderConfig(), ("operator", "instruction", "notes"))
        config = self._config.value
        self._task = task = config.load_brief()
        writer = find_writer(config.writer)
        self._closing = False
        self._watched: list[Input] = []
        """What was flowing when the take began, and has not been named since."""
        self._troubles: dict[str, str] = {}
        """Of the take in progress, by peer."""

        profile = config.load_profile() if config.profile else None
        self._inputs = inputs = Inputs(self, task.robot.arms, load_cameras(config.cameras), profile)
        setup = SetupDocument(
            task=task.name,
            robot=task.robot.name,
            profile=config.profile_name(),
            cameras=inputs.cameras,
            topics=inputs.extras,
        )
        self.publisher(topics.SETUP).publish(encode.document(setup))
        self._events = self.publisher(topics.TAKE_EVENTS)
        self._recording = recording = Recording(
            inputs.traffic,
            writer,
            inputs.stored(topics.TAKE_EVENTS),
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
        if inputs.cameras or inputs.extras:
            self.every(_LOOK_S, lambda: inputs.look_for_feeds(recording.busy))

        self.serve(topics.START, lambda: self._reported(self._start()))
        self.serve_bool(topics.STOP, lambda keep, saved: self._reported(self._stop(keep, saved)))
        self.serve(topics.DISCARD, lambda: self._reported(f"discarded {recording.discard()}"))
        self.serve(topics.UNDO_DISCARD, lambda: f"restored {recording.undo_discard()}")
        self.serve(topics.REJECT_PREVIOUS, lambda: f"rejected {recording.reject_previous()}")

    def health(self) -> Health:
        recording, destination = self._recording, self._recording.destination
        doing = f"recording {recording.take}" if recording.take else "ready"
        faults = [*self._troubles.values(), *filter(None, [destination and destination.fault])]
        if not recording.take and (obstacle := self._obstacle()):
            health = obstacle
        elif recording.take and faults:
            health = Health.error(f"{doing}; {'; '.join(map(str, faults))}")
        elif destination and destination.is_low:
            health = Health.warning(f"{doing}; low space: {destination.free_mb / 1000:.1f} GB left")
        else:
            health = Health(doing)
        rates = {f"{name} Hz": rate for name, rate in self._inputs.traffic.rates_hz().items()}
        return replace(health, values={"queue_depth": recording.disk.depth, **rates})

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
            self._inputs.close()

    def _tick(self) -> None:
        recording, known = self._recording, len(self._troubles)
        recording.tick()
        if recording.take:
            if recording.losing:
                self._troubles[""] = f"messages were lost on {', '.join(recording.losing)}"
            for source in filter(self._inputs.is_silent, self._watched):
                if source.peer not in self._troubles:
                    silence = f"{source.peer} went silent ({source.name})"
                    self._troubles[source.peer] = f"{silence}, so discard this take and redo it"
                    recording.note(silence)
        if len(self._troubles) > known:
            self.report()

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
        if source := self._inputs.awaited():
            return Health.waiting(source.peer, source.name)
        return None

    def _start(self) -> str:
        if not self._recording.take and (obstacle := self._obstacle()):
            raise DemoforgeError(obstacle.message)
        self._inputs.forget_the_departed()
        config = self._config.value
        instruction = self._task.instruction(config.instruction)
        take = self._recording.start(config.operator, instruction, config.notes)
        self._watched, self._troubles = self._inputs.flowing(), {}
        return take

    def _stop(self, keep: bool, saved: Callable[[str], None]) -> str:
        take = self._recording.stop("keep" if keep else "reject", saved=saved)
        return f"{'kept' if keep else 'rejected'} {take}"

    def _reported(self, reply: str) -> str:
        """So that no one acts on a "ready" or a "recording" that is up to a second old."""
        self.report()
        return reply

    def _on_fault(self) -> None:
        self.report()
        if self._closing:
            self.exit_status = 1

    def _announce(self, event: TakeEvent) -> bytes:
        data = string_message(event.model_dump_json())
        self._events.publish(data)
        return data

    def _on_dataset(self, message: Any) -> None:
        if not Path(message.data).is_absolute():
            raise DemoforgeError(f"{message.data!r} is not an absolute path")
        self._recording.use_dataset(Path(message.data))


def main() -> None:
    run(Recorder)
