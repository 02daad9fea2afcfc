"""The reviewer's side of a dataset: it acts on the page's messages, and shows it one take."""

import itertools
import time
from dataclasses import asdict
from functools import partial
from typing import Any, NoReturn

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import RobotDescription
from demoforge_data.dataset.marks import Change, Trim, mark, undo
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.measures.definitions import MEASURES
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import FPS, opened
from demoforge_studio.log import MessageLog
from demoforge_studio.review import messages
from demoforge_studio.review.findings import dataset_findings, failure_places, take_findings
from demoforge_studio.review.listing import TakeList
from demoforge_studio.review.playback import ReviewClock
from demoforge_studio.review.plots import plots
from demoforge_studio.review.scene import ReviewScene
from demoforge_studio.review.subtasks import SubtaskFinder, Subtasks
from demoforge_studio.review.survey import DatasetSurvey
from demoforge_studio.scene_view import set_up_view
from demoforge_studio.web.server import Server
from demoforge_studio.web.tabs import Message, Tabs

_SILENCE_S = 10.0
_REFRESH_S = 3.0
_LEAD_IN_S = 1.5
"""A failed episode opens this long before its trouble begins."""


class Review:
    """Serves the reviewer's page for one dataset."""

    def __init__(
        self,
        dataset: DatasetReader,
        subtasks: Subtasks,
        robot: RobotDescription | None,
        host: str,
        port: int,
    ) -> None:
        self._dataset, self._subtasks = dataset, SubtaskFinder(dataset, subtasks)
        self._tabs = Tabs(messages.MESSAGES, _SILENCE_S)
        self._log = MessageLog(self._tabs)
        self.server = Server(host, port, self._tabs, {"/": "review"})
        set_up_view(self.server.viser)
        self._scene = ReviewScene(self.server.viser, dataset.assets, robot)
        self._name, self._playback = "", ReviewClock(0)
        self._take: Take | None = None
        self._videos: dict[str, float] = {}
        """The frame rate of each of the open take's files."""
        self._openings = itertools.count()
        self._refreshed_s = time.monotonic()
        self._saved_drafts: dict[str, int] = {}
        self._survey = DatasetSurvey(dataset)
        self._listing = TakeList(dataset, self._survey.result)
        self._tabs.show(
            dataset=dataset.path.resolve().name,
            folder=str(dataset.path.resolve()),
            measures={name: asdict(measure) for name, measure in MEASURES.items()},
        )
        self._show_findings()

    def run(self) -> NoReturn:
        try:
            if self._listing.names:
                self._open(self._listing.names[0])
            # Only now, so that the first take does not wait for the checks.
            with self._survey:
                while True:
                    self._tick()
                    time.sleep(1 / FPS - time.monotonic() % (1 / FPS))
        finally:
            self.server.close()
            self._subtasks.close()

    def _tick(self) -> None:
        for message in self._tabs.take_messages():
            with self._log.refusals():
                self._on_message(message)
            if not isinstance(message, messages.Play | messages.Seek):
                self._show_findings()
        if not self._tabs:
            return
        # For takes that are being recorded, and marks from the command line.
        if not self._playback.speed and time.monotonic() - self._refreshed_s > _REFRESH_S:
            with self._log.refusals():
                self._refresh()
        self._log.drop_old_lines()
        if self._survey.result is not self._listing.result:
            self._listing.update(self._survey.result)
            self._show_findings()
        t = self._playback.now()
        self._tabs.show(
            clock={"t": t, "speed": self._playback.speed, "videos": self._video_times(t)},
            bodies=self._scene.pose(t),
            subtasks=self._subtasks.shown(),
        )

    def _on_message(self, message: Message) -> None:
        if (name := getattr(message, "take", None)) is not None and not self._listing.has(name):
            raise DemoforgeError(f"there is no take {name!r}.")
        match message:
            case messages.Browse():
                self._listing.browse(message)
            case messages.Open(take=take):
                self._open(take)
            case messages.StepReview(type="next", by=by):
                if (take := self._listing.neighbour(self._name, by)) != self._name:
                    self._open(take)
            case messages.StepReview(by=by):
                self._playback.step(by)
            case messages.Play(speed=speed):
                self._playback.play(speed)
            case messages.Seek(t=t):
                self._playback.seek(t)
            case messages.SetSubtasks(take=take, ends_s=ends_s, draft=draft):
                self._subtasks.save(take, ends_s)
                self._saved_drafts = self._saved_drafts | {take: draft}
                self._tabs.show(saved=self._saved_drafts)
                self._log.say(f"{take}: its subtasks are set")
                self._refresh(take)
            case messages.Mark() if self._name:
                self._log.say(f"{self._name}: {self._mark(message)}")
                self._refresh(self._name)

    def _mark(self, message: messages.Mark) -> str:
        dataset, names = self._dataset, [self._name]
        if message.type == "undo":
            return "its last change is undone" if undo(dataset, names) else "nothing to undo"
        if message.type in ("keep", "reject"):
            mark(dataset, names, Change(verdict=message.type))
            return "kept" if message.type == "keep" else "rejected"
        marks, here = dataset.annotation(self._name), round(self._playback.now(), 3)
        trims = {"start_here": Trim(here, marks.end_s), "end_here": Trim(marks.start_s, here)}
        mark(dataset, names, Change(trim=trims.get(message.type, Trim(None, None))))
        return "trimmed" if message.type in trims else "whole again"

    def _refresh(self, changed: str = "") -> None:
        self._refreshed_s = time.monotonic()
        if changed:
            self._listing.forget(changed)
            self._survey.focus(changed)
        if self._name:
            self._show_marks()
        elif self._listing.names:
            self._open(self._listing.names[0])

    def _open(self, name: str) -> None:
        """Open a take untrimmed, so that a trim can be widened again."""
        self._name, self._take, notes = name, None, []
        self._listing.reveal(name)
        self._survey.focus(name)
        self._tabs.show(opening=name)
        try:
            untrimmed = self._dataset.annotation(name).model_copy(
                update={"start_s": None, "end_s": None}
            )
            stored = self._dataset.stored(name)
            self._take, duration_s = untrimmed.apply(stored).take(), stored.meta.duration_s
        except DemoforgeError as error:
            notes, duration_s = [str(error)], 0.0
        duration_s = duration_s if 0 < duration_s < 1e9 else 0.0
        notes += filter(None, [self._scene.set(self._take)])
        notes += self._find_videos()
        marks = self._marks()
        failure = self._take.meta.failure if self._take else None
        lead_in_s = failure.at_s - _LEAD_IN_S if failure else 0.0
        self._playback = ReviewClock(duration_s, max(marks["start_s"] or 0.0, lead_in_s))
        self._playback.trim(marks["start_s"], marks["end_s"])
        self._subtasks.find(name)
        opening = next(self._openings)
        paths = {camera: f"/video/{opening}/{n}" for n, camera in enumerate(self._videos)}
        self.server.site.videos = {
            p: partial(self._dataset.video, name, c) for c, p in paths.items()
        }
        take = {"name": name, "duration_s": duration_s, "videos": paths, "notes": notes}
        take |= {"plots": list(plots(self._take)) if self._take else []}
        take |= {"trouble_s": failure.at_s if failure else None}
        self._tabs.show(take=take, marks=marks, subtasks=self._subtasks.shown(), opening="")
        self._show_findings()

    def _show_marks(self) -> None:
        marks = self._marks()
        self._playback.trim(marks["start_s"], marks["end_s"])
        self._subtasks.find(self._name)
        self._tabs.show(marks=marks)

    def _show_findings(self) -> None:
        result, listing = self._listing.result, self._listing
        self._tabs.show(list=listing.shown(), survey=dataset_findings(result))
        self._tabs.show(failures=failure_places(result, listing.names))
        if self._name:
            self._tabs.show(row=listing.row(self._name), findings=take_findings(result, self._name))

    def _find_videos(self) -> list[str]:
        """Find the open take's videos, and return why any cannot be shown."""
        self._videos, notes = {}, []
        for camera, frames in self._take.cameras.items() if self._take else ():
            try:
                with opened(self._dataset.video(self._name, camera)) as (_, stream):
                    self._videos |= {camera: float(stream.average_rate or FPS)} if frames else {}
            except DemoforgeError as error:
                notes.append(str(error))
        return notes

    def _video_times(self, t: float) -> dict[str, float]:
        """Give each video's time for `t`: the middle of the frame that was current.

        A slow camera's file has its own clock.
        """
        cameras = self._take.cameras if self._take else {}
        frames = {name: cameras[name].index[cameras[name].latest(t)] for name in self._videos}
        return {
            n: (float(frame) + 0.5) / self._videos[n]
            for n, frame in frames.items()
            if 0 <= frame < 1e9
        }

    def _marks(self) -> dict[str, Any]:
        summary = self._dataset.summary(self._name).model_dump()
        try:
            marks, meta = self._dataset.annotation(self._name), self._dataset.meta(self._name)
        except DemoforgeError:
            return summary | {"start_s": None, "end_s": None, "notes": ""}
        return summary | {"start_s": marks.start_s, "end_s": marks.end_s, "notes": meta.notes}
