"""Converts the numbers that LeRobot recorded of an SO arm, whose form no file states."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.text import plain
from demoforge_data.take.contents import Take
from demoforge_data.take.units.conversion import quantities, unconverted
from demoforge_data.take.units.mapping import ArmUnitMapping, MappingError, UnitMapping
from demoforge_data.take.units.plausibility import checked_restated, usual_range
from demoforge_data.take.units.stated import ArmUnits, JointUnits
from demoforge_formats.imports.own_export import OUR_FORMAT
from demoforge_formats.lerobot.so_arm import (
    DEGREES,
    MAX_JAW_RAD,
    PERCENT_OPEN,
    SO_JOINTS,
    is_from_lerobot,
    is_range_form,
    range_units,
)
from demoforge_formats.lerobot.so_calibrations import CalibrationFile, JointForm
from demoforge_formats.lerobot.so_evidence import Evidence, Form, examine

_GRIPPERS = ("gripper", "gripper_command")
_OLD_PREFIX = "main_"
_OLD = (
    "its joints are in the degrees of LeRobot's calibration before June 2025, whose zero was a "
    "pose set by hand, so they cannot be converted exactly. To accept an error of some degrees, "
    "give each joint's scale and offset in a --mapping."
)
_OVERSHOOT = 1.0


def has_lerobots_numbers(take: Take) -> bool:
    """Tell whether a take is from a LeRobot dataset other than our own, which states its units."""
    record = take.meta.source_record
    is_ours = record is not None and record.format == OUR_FORMAT
    is_stated = any(arm.source_units and arm.source_units.joints for arm in take.meta.arms.values())
    return is_from_lerobot(take.meta) and not (is_ours and is_stated)


class SoArmUnits:
    """Decides the form of each arm's joints from some takes, and converts takes by it."""

    def __init__(self, takes: Sequence[Take], said: JointForm, source: Path, robot: str) -> None:
        """Decide, or ask.

        Args:
            takes: A sample of the source's, after any mapping.
            source: With `robot`, it is for the command that a refusal proposes.

        Raises:
            DemoforgeError: If the numbers could be in either form, or are not in the one said.
        """
        self.warnings: list[str] = []
        self._said, self._source = said, plain(source)
        self._command = plain(
            shlex.join(["demoforge", "dataset", "import", str(source), "--robot", robot])
        )
        arms = [arm for arm in takes[0].arms if _is_so_arm(takes[0], arm)]
        self._calibrations = said.load(arms) if arms else {}
        self._ask_for = " ".join(
            f"--calibration {arm.upper() if len(arms) > 1 else 'FOLLOWER'}.json" for arm in arms
        )
        self._forms: dict[str, Form] = {}
        self._in_percent: set[str] = set()
        for arm in arms:
            self._decide([take for take in takes if _is_so_arm(take, arm)], arm)

    def apply(self, take: Take) -> Take:
        """Convert a take.

        Raises:
            DemoforgeError: If its own numbers are in a form that cannot be converted.
        """
        arms = {}
        for arm in (arm for arm in take.arms if _is_so_arm(take, arm)):
            present = quantities(take.arms[arm])
            units: dict[str, object] = {}
            if arm in self._forms:
                units |= dict.fromkeys(("joints", "command"), self._joint_units(take, arm))
            if arm in self._in_percent:
                units |= {key: dict(PERCENT_OPEN) for key in _GRIPPERS}
            if given := {key: each for key, each in units.items() if key in present}:
                arms[arm] = ArmUnitMapping.model_validate(given)
        return checked_restated(take, UnitMapping(arms=arms)) if arms else take

    def _decide(self, takes: Sequence[Take], arm: str) -> None:
        earlier = takes[0].meta.arms[arm].source_units or ArmUnits()
        found = [_evidence(take, arm) for take in takes]
        if self._said or not earlier.joints:
            form = self._usual_form(takes[0], arm, found)
            if form is Form.RADIANS:
                return
            self._forms[arm] = form
        elif not (earlier.joints.unit == "deg" or is_range_form(earlier.joints)):
            return
        if not earlier.gripper and _is_in_percent(takes, arm, found):
            self._in_percent.add(arm)

    def _usual_form(self, take: Take, arm: str, found: Sequence[Evidence]) -> Form:
        """Decide the form of those takes whose own numbers do not show it."""
        forms, calibration = {each.form for each in found}, self._calibrations.get(arm)
        if Form.OLD_DEGREES in forms:
            raise MappingError(f"{self._source}: {_OLD}")
        if Form.RANGE in forms:
            faults = [self._fault(take, arm, each) for each in found if each.form is Form.RANGE]
            if all(faults):
                raise MappingError(f"{self._source}: {faults[0]}")
            return Form.RANGE
        if Form.DEGREES in forms:
            if calibration:
                self.warnings.append(
                    f"{arm}'s joints are in degrees, so {calibration.path} was not needed."
                )
            return Form.DEGREES
        if Form.EITHER not in forms:
            if self._said:
                raise MappingError(
                    f"{self._source}: its joints stay within 2 pi, so they look like radians. "
                    "Leave out --degrees and --calibration."
                )
            return Form.RADIANS
        if not self._said:
            raise MappingError(
                f"{self._source}: its joints could be in degrees, or from -100 to 100. LeRobot "
                "records either, and does not say which.\n"
                f"If it ran with use_degrees=true:  {self._command} --degrees\n"
                f"If it ran with use_degrees=false: {self._command} {self._ask_for}"
            )
        return Form.RANGE if calibration else Form.DEGREES

    def _joint_units(self, take: Take, arm: str) -> JointUnits:
        evidence = _evidence(take, arm)
        if fault := self._fault(take, arm, evidence):
            raise DemoforgeError(fault)
        form = evidence.form if evidence.form in (Form.DEGREES, Form.RANGE) else self._forms[arm]
        if form is Form.DEGREES:
            return DEGREES
        return range_units([self._calibrations[arm].servos[name] for name in _joints(take, arm)])

    def _fault(self, take: Take, arm: str, evidence: Evidence) -> str:
        """Say why joints with this evidence cannot be converted, if they cannot."""
        if evidence.form is Form.OLD_DEGREES:
            return _OLD
        if evidence.form is not Form.RANGE:
            return ""
        if arm not in self._calibrations:
            return (
                "its joints run from -100 to 100 over the ranges of the arm that recorded them, "
                "and not in degrees. Give that arm's file, which LeRobot keeps under "
                f"~/.cache/huggingface/lerobot/calibration/robots:\n{self._command} {self._ask_for}"
            )
        return _other_range(self._calibrations[arm], _joints(take, arm), evidence)


def _other_range(calibration: CalibrationFile, joints: Sequence[str], evidence: Evidence) -> str:
    for column, span in evidence.spans.items():
        servo = calibration.servos[joints[column]]
        # Values that happen to be two ticks apart show only half of the range.
        if (stated := servo.range_max - servo.range_min) % span:
            return (
                f"it was not recorded with {calibration.path}: its {joints[column]} has a range of "
                f"{span} ticks, and that file's has {stated}. Give the file of the follower that "
                "recorded it, as it was then, and not the leader's."
            )
    return ""


def _is_so_arm(take: Take, arm: str) -> bool:
    streams = take.arms.get(arm)
    return bool(streams and streams.joints and streams.joints.position.shape[1] == len(SO_JOINTS))


def _joints(take: Take, arm: str) -> Sequence[str]:
    """Give the SO arm's joint that each column is: by name, or else in order."""
    names = take.meta.arms[arm].joint_names
    return names if set(names) == set(SO_JOINTS) else SO_JOINTS


def _source_numbers(take: Take, arm: str) -> dict[str, Array]:
    return {str(key): each for key, each in quantities(unconverted(take, arm).arms[arm]).items()}


def _evidence(take: Take, arm: str) -> Evidence:
    evidence = examine(_source_numbers(take, arm)["joints"])
    is_named_so = all(name.startswith(_OLD_PREFIX) for name in take.meta.arms[arm].joint_names)
    # Later datasets are sometimes given the old names, for a trainer that expects them.
    return Evidence(Form.OLD_DEGREES) if is_named_so and not evidence.is_in_ticks else evidence


def _is_in_percent(takes: Sequence[Take], arm: str, found: Sequence[Evidence]) -> bool:
    """Tell whether the gripper is LeRobot's. A simulator's may be in degrees, or from 0 to 1."""
    numbers = [_source_numbers(take, arm) for take in takes]
    values = [each[key] for each in numbers for key in _GRIPPERS if key in each]
    if not values:
        return False
    low, high = usual_range(np.concatenate(values))
    fits = low >= PERCENT_OPEN.closed - _OVERSHOOT and high <= PERCENT_OPEN.open + _OVERSHOOT
    return fits and (high > MAX_JAW_RAD or any(each.is_in_ticks for each in found))
