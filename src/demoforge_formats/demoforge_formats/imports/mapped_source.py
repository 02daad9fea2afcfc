"""A source whose takes are converted as `--mapping` and `--robot` say."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import load_robot
from demoforge_core.text import plain
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import Take
from demoforge_data.take.units.mapping import (
    ArmUnitMapping,
    MappingError,
    UnitMapping,
    load_unit_mapping,
)
from demoforge_data.take.units.plausibility import checked_restated, doubts, refuse_unequal_travel
from demoforge_data.take.units.proposal import HEADING, evenly_spaced, propose_mapping
from demoforge_data.video.h264 import Image
from demoforge_formats.base import ReadOptions


def with_mapping(source: TakeSource, options: ReadOptions, accepts: tuple[str, ...]) -> TakeSource:
    """Apply the robot, and the mapping unless the source's reader `accepts` that itself."""
    mapping = None if "mapping" in accepts else options.mapping
    if not (mapping or options.robot) or not source.take_names():
        return source
    return UnitMappedSource(source, mapping, options.robot)


def sampled_takes(source: TakeSource) -> dict[str, Take]:
    """Read some takes from all over a source, leaving out those that cannot be read."""
    takes = {}
    for name in evenly_spaced(source.take_names()):
        try:
            takes[name] = source.read(name)
        except MappingError:
            raise
        except DemoforgeError:
            continue
    return takes


class UnitMappedSource(TakeSource):
    """It is tried on some takes as it is opened, so that a wrong claim is refused at once."""

    def __init__(self, source: TakeSource, mapping: Path | None, robot: str) -> None:
        self.format, self.path = source.format, source.path
        self._source, self._mapping_file, self._robot_name = source, mapping, robot
        self._mapping = load_unit_mapping(mapping) if mapping else UnitMapping()
        self._robot = None
        if robot:
            # Only here, since it loads MuJoCo.
            from demoforge_data.take.units.robot_fit import RobotFit

            self._robot = RobotFit(load_robot(robot))
        takes = list(sampled_takes(self).values())
        if takes and not any(take.meta.source == "imported" for take in takes):
            raise DemoforgeError(
                f"{source.path} was not imported from another tool, so its numbers are in our "
                "units already. Leave out --mapping and --robot."
            )
        with self._blaming(str(mapping or f"--robot {robot}")):
            self._doubts = doubts(takes, self._mapping)
            for arm in takes[0].arms if takes and robot else self._mapping.arms:
                refuse_unequal_travel(takes, arm, self._mapping.arms.get(arm, ArmUnitMapping()))

    def take_names(self) -> list[str]:
        return self._source.take_names()

    def read(self, name: str) -> Take:
        take = self._source.read(name)
        if take.meta.source != "imported":
            return take
        with self._blaming(f"{self._mapping_file} does not fit {name}"):
            mapped = checked_restated(take, self._mapping)
        with self._blaming(f"--robot {self._robot_name} does not fit {name}"):
            return self._robot.apply(mapped) if self._robot else mapped

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._source.frames(name, camera)

    def check_video(self, name: str, camera: str) -> None:
        self._source.check_video(name, camera)

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
        return self._source.write_videos(name, take, folder)

    def assets(self, take: Take) -> Iterable[bytes]:
        return self._source.assets(take)

    def annotation(self, name: str) -> Annotation:
        return self._source.annotation(name)

    def provenance(self) -> dict[str, str]:
        return self._source.provenance()

    def task(self) -> str:
        return self._source.task()

    def issues(self) -> list[str]:
        return self._source.issues()

    def warnings(self) -> list[str]:
        return [*self._source.warnings(), *self._doubts]

    def details(self) -> dict[str, object]:
        return self._source.details()

    @cached_property
    def _proposal(self) -> str:
        text = propose_mapping(list(sampled_takes(self._source).values()))
        return f"\n\n{HEADING}\n{text.rstrip()}" if text else ""

    @contextmanager
    def _blaming(self, claim: str) -> Iterator[None]:
        try:
            yield
        except MappingError as error:
            raise MappingError(f"{plain(claim)}: {plain(error)}{self._proposal}") from None
