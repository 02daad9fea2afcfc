"""Owns a dataset: checks and builds a take from each finished bag, and keeps metadata.json true."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeCheck
from demoforge_core.task.cameras import refuse_other_size
from demoforge_data.dataset.camera_drift import FirstTake
from demoforge_data.dataset.catalog import create_new_folder
from demoforge_data.dataset.metadata import Status
from demoforge_data.dataset.own_files import remove_own_files
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.video.h264 import DEFAULT_SIZE, Size
from demoforge_record.nodes.drift_check import DriftCheck
from demoforge_record.take_builder.check_queue import CheckQueue
from demoforge_record.take_builder.open_bags import apply_rejections, close_open_bags
from demoforge_record.take_builder.queue import BuildOutcome, TakeBuilder
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.qos import message_class
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters, refuse_undeclared
from demoforge_ros.node.spin import run
from demoforge_sim.scene.assembly import scene_files

_POLL_S = 0.2
# The recorder gets the same Ctrl-C, and needs a moment to close its bag.
_OPEN_BAG_PATIENCE_S = 15.0


class MetadataWriterConfig(RigConfig):
    out: str = ""
    """The dataset's folder: new, or one to go on with. If empty, a new one under ./datasets."""
    video: bool = True
    """Whether to render each take's videos."""
    video_size: str = str(DEFAULT_SIZE)
    """The rendered videos' width and height in pixels."""
    real: bool = False
    """Whether the arm is a real one, so that nothing is rendered even if the task has a scene."""


class MetadataWriter(RigNode):
    """The node that owns a recording's dataset, and builds and validates its takes."""

    def __init__(self) -> None:
        super().__init__("metadata_writer")
        config = Parameters(self, MetadataWriterConfig()).value
        # Before the dataset is made, so that a typing mistake leaves no folder behind.
        refuse_undeclared(self)
        task, size = config.load_brief(), Size.parse(config.video_size)
        scene = None if config.real else task.simulated
        if scene and config.video:
            refuse_other_size(scene.cameras, size)
        files = scene_files(scene) if scene else {}
        self._named_by_user = bool(config.out)
        self._path = (
            Path(config.out).expanduser() if config.out else create_new_folder(task.name)
        ).absolute()
        self._owner = DatasetOwner(self._path, task.name, "teleop")
        self._owner.dataset.assets.add(files.values())
        self._builder = TakeBuilder(self._owner, size if config.video else None)
        self._close_open_bags()
        first_take = FirstTake.of(self._owner.dataset)
        self._drift = first_take and DriftCheck(self, first_take, task.robot.arms)
        self._abandoned = set(self._builder.folders.open())
        self._checker = CheckQueue(self._path)
        self._checked = ""
        """The take whose verdict was given last."""
        self._fault = ""

        self._checks = self.publisher(topics.TAKE_CHECKS)
        self._dataset = self.publisher(topics.DATASET)
        self._dataset.publish(message_class(topics.DATASET)(data=str(self._path)))
        self.get_logger().info(f"dataset: {self._path}")
        self.every(_POLL_S, self._poll)

    def health(self) -> Health:
        pending, failures = self._builder.pending(), self._builder.failures
        values: dict[str, object] = {
            "takes": len(self._owner.dataset.take_names()),
            "pending": len(pending),
            "invalid": ", ".join(take for take, issues in self._checker.issues.items() if issues),
        }
        if self._fault:
            return Health.error(self._fault, **values)
        if failures and not pending:
            fix = "`demoforge dataset recover` reads past damage"
            return Health.error(
                f"no take could be built from {', '.join(failures)}; {fix}", **values
            )
        if issues := self._checker.issues.get(self._checked):
            doing = f"building {pending[0].name}" if pending else "up to date"
            return Health.warning(f"{doing}; {self._checked} is invalid: {issues[0]}", **values)
        if pending:
            return Health(f"building {pending[0].name}", values=values)
        if self._drift and (changes := "; ".join(self._drift.changes)):
            return Health.warning(f"up to date, but the rig has changed: {changes}", **values)
        if not self.count_publishers(self.resolve_topic_name(topics.TAKE_EVENTS.name)):
            return Health.waiting("recorder", topics.TAKE_EVENTS.name)
        return Health("up to date", values=values)

    def close(self, hurried: Callable[[], bool]) -> None:
        # At once, since a new launch may start while this one is still rendering.
        self.destroy_publisher(self._dataset)
        builder, deadline = self._builder, time.monotonic() + _OPEN_BAG_PATIENCE_S
        announced = False
        if self._drift:
            self._drift.close()
        # In this order, a bag that the recorder moves meanwhile is seen by one or the other.
        while (self._open_bags() and time.monotonic() < deadline) or builder.pending():
            if not announced and (count := len(builder.pending())):
                announced = True
                self.get_logger().info(f"finishing {count} take(s); Ctrl-C again skips the videos")
            if hurried():
                builder.hurry()
            self.executor.spin_once(timeout_sec=_POLL_S)
        self._poll()
        while self._checker.busy and not hurried():
            self.executor.spin_once(timeout_sec=_POLL_S)
        self._checker.close()
        if spoilt := ", ".join(self._invalid_scripted_takes()):
            self.get_logger().error(
                f"the script has too few valid takes, as {spoilt} failed a check"
            )
            self.exit_status = 1
        status: Status = "interrupted" if builder.folders.open() else "complete"
        self._owner.close("failed" if builder.failures else status)
        if builder.failures:
            self.exit_status = 1
        if self._named_by_user or builder.folders.last_index():
            self.get_logger().info(
                f"{len(self._owner.dataset.take_names())} take(s) in {self._path}"
            )
        else:
            remove_own_files(self._path)

    def _invalid_scripted_takes(self) -> list[str]:
        """List the scripted takes that are invalid and still kept.

        A script may end before their videos are checked.
        """
        invalid = {take for take, issues in self._checker.issues.items() if issues}
        if not invalid:
            return []
        return [
            take.name
            for take in self._owner.dataset.metadata().takes
            if take.name in invalid and (take.source, take.verdict) == ("scripted", "keep")
        ]

    def _close_open_bags(self) -> None:
        """Close the bags that a crash has left open, unless a recorder is at work on them."""
        folders = self._builder.folders
        try:
            with folders.lock() if folders.open() else nullcontext():
                for closed in close_open_bags(self._owner):
                    outcome = closed.note or closed.outcome
                    if closed.outcome == "cut off":
                        outcome += " and rejected"
                    self.get_logger().warning(f"{closed.take} was left open by a crash: {outcome}")
        except BlockingIOError:
            pass
        except (DemoforgeError, OSError) as error:
            self.get_logger().error(f"run `demoforge dataset recover` later: {error}")

    def _open_bags(self) -> set[Path]:
        return set(self._builder.folders.open()) - self._abandoned

    def _poll(self) -> None:
        try:
            apply_rejections(self._owner)
            for bag in self._builder.pending():
                self._checker.check_bag(bag.name)
            for take in self._checker.poll():
                self._give_verdict(take)
            for built in self._builder.poll():
                self._on_built(built)
        except DemoforgeError as error:
            self._fault = str(error)

    def _on_built(self, built: BuildOutcome) -> None:
        self._fault = ""
        self.get_logger().info(built.message)
        # Its bag may have been finished only just before the builder looked.
        self._checker.check_bag(built.take)
        if built.has_video:
            self._checker.check_videos(built.take)
        elif built.take in self._builder.failures:
            self._checker.add_issues(built.take, ["it could not be built, and its bag is kept"])
            self._give_verdict(built.take)

    def _give_verdict(self, take: str) -> None:
        self._checked, issues = take, self._checker.issues[take]
        check = TakeCheck(take=take, stamp_ns=self.now_ns(), issues=issues)
        self._checks.publish(encode.document(check))
        if issues:
            self.get_logger().warning(f"{take} is invalid: {'; '.join(issues)}")
        else:
            self.get_logger().info(f"{take} is valid")
        self.report()


def main() -> None:
    run(MetadataWriter)
