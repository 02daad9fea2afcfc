"""A source whose takes are converted as `--mapping` and `--robot` say."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import RobotDescription, load_robot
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
from demoforge_data.take.units.modelled_poses import without_modelled_poses
from demoforge_data.take.units.plausibility import checked_restated, doubts, refuse_unequal_travel
from demoforge_data.take.units.proposal import HEADING, evenly_spaced, propose_mapping
from demoforge_data.video.h264 import Image
from demoforge_formats.base import ReadOptions
from demoforge_formats.imports.camera_names import (
    check_camera_names,
    rename_videos,
    with_camera_names,
)
from demoforge_formats.lerobot.so_arm import SO_JOINTS
from demoforge_formats.lerobot.so_calibrations import JointForm
from demoforge_formats.lerobot.so_import import SoArmUnits, has_lerobots_numbers


def with_mapping(source: TakeSource, options: ReadOptions, accepts: tuple[str, ...]) -> TakeSource:
    """Apply the robot, and the mapping unless the source's reader `accepts` that itself."""
    mapping = None if "mapping" in accepts else options.mapping
    if not (mapping or options.robot) or not source.take_names():
        return source
    return UnitMappedSource(source, mapping, options.robot, options.joint_form)


def sampled_takes(source: TakeSource, read: Callable[[str], Take] | None = None) -> dict[str, Take]:
    """Read some takes from all over a source, leaving out those that cannot be read."""
    takes = {}
    for name in evenly_spaced(source.take_names()):
        try:
            takes[name] = (read or source.read)(name)
        except MappingError:
            raise
        except DemoforgeError:
            continue
    return takes


class UnitMappedSource(TakeSource):
    """It is tried on some takes as it is opened, so that a wrong claim is refused at once."""

    def __init__(
        self, source: TakeSource, mapping: Path | None, robot: str, form: JointForm
    ) -> None:
        self.format, self.path = source.format, source.path
        self._source, self._mapping_file, self._robot_name = source, mapping, robot
        self._mapping = load_unit_mapping(mapping) if mapping else UnitMapping()
        self._old_names = {new: old for old, new in self._mapping.camera_names.items()}
        self._robot, self._so_arms = None, None
        self._has_lost_poses = False
        if robot:
            # Only here, since it loads MuJoCo.
            from demoforge_data.take.units.robot_fit import RobotFit

            described = load_robot(robot)
            self._so_arms = self._so_arm_units(described, form)
            self._robot = RobotFit(described)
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
        take = self._mapped(name)
        if not self._robot or take.meta.source != "imported":
            return take
        with self._blaming(f"--robot {self._robot_name} does not fit {name}"):
            if self._so_arms and has_lerobots_numbers(take):
                take = self._so_arms.apply(take)
            return self._robot.apply(take)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._source.frames(name, self._old_names.get(camera, camera))

    def check_video(self, name: str, camera: str) -> None:
        self._source.check_video(name, self._old_names.get(camera, camera))

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
        if take.meta.source != "imported":
            return self._source.write_videos(name, take, folder)
        take = self._source.write_videos(name, with_camera_names(take, self._old_names), folder)
        rename_videos(folder, self._mapping.camera_names)
        return with_camera_names(take, self._mapping.camera_names)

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
        found = [*self._source.warnings(), *self._doubts]
        if self._has_lost_poses:
            found.append("Its tool poses came from its joints. To work them out anew, add --robot.")
        return [*found, *(self._so_arms.warnings if self._so_arms else ())]

    def details(self) -> dict[str, object]:
        return self._source.details()

    def _mapped(self, name: str) -> Take:
        """Read a take with only the mapping applied."""
        take = self._source.read(name)
        if take.meta.source != "imported":
            return take
        if self._robot_name or self._mapping.arms:
            record = take.meta.source_record
            if record and record.modelled and not self._robot_name:
                self._has_lost_poses = True
            take = without_modelled_poses(take)
        with self._blaming(f"{self._mapping_file} does not fit {name}"):
            check_camera_names(take, self._mapping.camera_names)
            mapped = checked_restated(take, self._mapping)
        return with_camera_names(mapped, self._mapping.camera_names)

    def _so_arm_units(self, robot: RobotDescription, form: JointForm) -> SoArmUnits | None:
        """Decide how LeRobot's numbers of an SO arm are converted, if the source holds those."""
        if form and any(arm.joints for arm in self._mapping.arms.values()):
            raise DemoforgeError(
                f"{self._mapping_file} gives a unit. Leave out --degrees and --calibration."
            )
        if all(arm.joints == SO_JOINTS for arm in robot.arms.values()):
            sampled = sampled_takes(self._source, self._mapped).values()
            if takes := list(filter(has_lerobots_numbers, sampled)):
                return SoArmUnits(takes, form, self.path, self._robot_name)
        if form:
            raise DemoforgeError(
                "--degrees and --calibration are for what LeRobot recorded of an SO-101, and "
                f"{self.path} with --robot {self._robot_name} is not that. Leave them out."
            )
        return None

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
