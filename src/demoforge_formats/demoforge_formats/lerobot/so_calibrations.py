"""What a user says of the form of an SO arm's joints: `--degrees`, or `--calibration`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.servo_calibration import ServoCalibration, load_arm_calibration
from demoforge_formats.lerobot.so_arm import SIDES, SO_JOINTS


@dataclass(frozen=True)
class CalibrationFile:
    path: Path
    servos: dict[str, ServoCalibration]


@dataclass(frozen=True)
class JointForm:
    """With neither field, the user has said nothing."""

    degrees: bool = False
    calibrations: Sequence[Path] = ()
    """For -100..100: one for each arm, the left before the right."""

    def __bool__(self) -> bool:
        return self.degrees or bool(self.calibrations)

    def load(self, arms: Collection[str]) -> dict[str, CalibrationFile]:
        """Read the calibration of each arm, or none if no file was given."""
        if not self.calibrations:
            return {}
        names = SIDES if set(arms) == set(SIDES) else tuple(arms)
        if len(self.calibrations) != len(names):
            raise DemoforgeError(
                f"There are {len(names)} arm(s) and {len(self.calibrations)} calibration(s). Give "
                f"--calibration once for each, in the order: {', '.join(names)}."
            )
        files = {}
        for name, path in zip(names, self.calibrations, strict=True):
            calibration = load_arm_calibration(path)
            calibration.check_joints(SO_JOINTS, path)
            files[name] = CalibrationFile(path, calibration.servos)
        return files
