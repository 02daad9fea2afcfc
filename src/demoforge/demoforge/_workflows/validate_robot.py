"""Tries a robot out in physics, and proposes the keys that its file lacks."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge_core.config.installed_files import expand_home, find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import staged
from demoforge_rollout.robot_check.checks import check_arm
from demoforge_rollout.robot_check.drafting import (
    MODEL_SUFFIXES,
    file_for_model,
    with_required_keys,
)
from demoforge_rollout.robot_check.picture import draw_frames
from demoforge_rollout.robot_check.proposal import improve
from demoforge_rollout.robot_check.robot_file import RobotFile

_SOFTWARE = "demoforge robot validate"


@dataclass
class RobotValidation:
    """What was found. Each line starts with its arm and its check, as in `arm, home: `."""

    robot: str
    passed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    proposal: str | None = None
    """The text of a whole robot file, if any key is missing or has a better value."""
    proposed_keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What is new in it, for each arm. `gripper.KEY` is one of its gripper's."""
    proposal_errors: list[str] = field(default_factory=list)
    """What is still wrong with it."""
    picture: Path | None = None

    @property
    def valid(self) -> bool:
        return not self.errors


@workflow
def validate_robot(
    robot: PathLike, *, out: PathLike | None = None, force: bool = False
) -> RobotValidation:
    """Check a robot's frames, home, reach, servo and grasp, and propose keys that would mend it.

    Args:
        robot: A built-in robot, a robot's file, or a bare MJCF or URDF. Of the last, it is the
            proposal that is checked.
        out: A PNG file for a picture of the frames, or a folder to have `NAME_frames.png`.
        force: Whether the picture may replace a file that is not an earlier one.
    """
    result, picture = RobotValidation(str(robot)), optional_path(out)
    if picture and not picture.is_dir():
        _check_picture(picture, force)
    try:
        file = _try_robot(robot, result)
    except DemoforgeError as error:
        result.errors.append(str(error))
        return result
    if picture:
        result.picture = picture / f"{file.robot.name}_frames.png" if picture.is_dir() else picture
        _check_picture(result.picture, force)
        _write_picture(file, result.picture)
    return result


def _try_robot(robot: PathLike, result: RobotValidation) -> RobotFile:
    """Fill in the result, and return the file as it is proposed."""
    if is_bare := Path(robot).suffix.lower() in MODEL_SUFFIXES:
        file = with_required_keys(file_for_model(expand_home(robot)))
    else:
        path = find_config("robot", robot if isinstance(robot, str) else Path(robot))
        file = with_required_keys(RobotFile(path, read_yaml(path)))
    is_whole = not file.proposed
    if is_whole:
        _check(file, result)
        if not (result.errors or result.warnings):
            return file
    elif not is_bare:
        for arm, keys in file.proposed.items():
            result.errors.append(f"{file.path}, arms.{arm}: it lacks {', '.join(keys)}.")
    for arm in file.robot.arms:
        file = improve(file, arm)
    if file.proposed:
        of_proposal = RobotValidation(result.robot)
        _check(file, of_proposal)
        result.proposal, result.proposal_errors = file.text(), of_proposal.errors
        result.proposed_keys = file.proposed
        if is_bare:
            _copy_findings(of_proposal, result)
    return file


def _copy_findings(source: RobotValidation, result: RobotValidation) -> None:
    result.passed, result.warnings = source.passed, source.warnings
    result.errors = list(source.errors)


def _check(file: RobotFile, result: RobotValidation) -> None:
    lines = {"ok": result.passed, "warning": result.warnings, "error": result.errors}
    for name, arm in file.bench.arms.items():
        for finding in check_arm(arm):
            lines[finding.level].append(f"{name}, {finding.topic}: {finding.text}")


def _check_picture(path: Path, force: bool) -> None:
    if path.suffix.lower() != ".png":
        raise DemoforgeError(f"{path}: the picture is a PNG. Give --out a name that ends in .png.")
    if path.is_dir():
        raise DemoforgeError(f"{path} is a folder. Give another --out.")
    if path.exists() and not force and not _is_our_picture(path):
        raise DemoforgeError(f"{path} exists. Give another --out, or --force to replace it.")


def _is_our_picture(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == _SOFTWARE
    except OSError:
        return False


def _write_picture(file: RobotFile, path: Path) -> None:
    caption = f"{file.robot.name}, with the proposed keys" if file.proposed else file.robot.name
    image, notes = draw_frames(file.bench, caption), PngInfo()
    notes.add_text("Software", _SOFTWARE)
    with staged(path) as partial:
        image.save(partial, "PNG", pnginfo=notes)
