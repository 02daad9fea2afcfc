"""Finds a leader arm's servos, calibrates it with a person's help, and writes its config."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import yaml

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.robot.description import load_robot
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.calibration_wizard import CalibrationWizard, JointPrompt
from demoforge_leader.arms.dialects import read_leader_file
from demoforge_leader.arms.dynamixel.bus import ServoBus
from demoforge_leader.arms.dynamixel.scan import BAUD_RATES, scan_port
from demoforge_leader.arms.serial_ports import lasting_name, usb_ports


class LeaderConfigKind(OutputKind):
    noun = "a leader config of demoforge's"
    is_file = True

    def recognises(self, path: Path) -> bool:
        try:
            return path.is_file() and read_leader_file(path.absolute()).dialect == "demoforge"
        except DemoforgeError:
            return False


def calibrate_leader(
    port: str,
    baud: int | None,
    robot: str,
    arm: str,
    exact: bool,
    out: Path,
    force: bool,
    ask: Callable[[str], None],
    say: Callable[[str], None],
) -> tuple[GelloCalibration, dict[str, float]]:
    """Measure a leader's offsets, signs and trigger, and write them to `out`.

    Args:
        ask: Gives the person a task, and returns when it is done.

    Returns:
        The calibration, and each joint's remaining error in degrees.
    """
    # Scanning a port needs no MuJoCo.
    from demoforge_robot.kinematics.chain import measure_chain
    from demoforge_robot.kinematics.directions import positive_directions
    from demoforge_robot.kinematics.forward import Kinematics

    # A place that cannot be written is refused before the person has done the work.
    with Output(out, LeaderConfigKind(), force).writing() as file:
        described = load_robot(robot)
        follower = described.arms[described.choose_arm(arm)]
        port, *others = ports = find_ports(port)
        if others:
            raise DemoforgeError(f"there are several ports. Name one: {', '.join(ports)}.")
        ids, baud_rate = _find_servos(port, baud, len(follower.joints), say)
        pose = follower.calibration_pose or follower.home
        directions = positive_directions(Kinematics(measure_chain(follower)), np.array(pose))
        joints = list(map(JointPrompt, follower.joints, pose, directions))
        with closing(ServoBus(port, baud_rate, ids)) as bus:
            wizard = CalibrationWizard(ids, bus.positions, ask, say)
            result = wizard.run(joints, len(ids) > len(joints), exact)
        line = {"port": lasting_name(port), "baud_rate": baud_rate}
        calibration = result.calibration.model_copy(update=line)
        values = calibration.model_dump(mode="json", exclude_none=True)
        file.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None))
    errors_deg = np.degrees(result.errors).round(1).tolist()
    return calibration, dict(zip(follower.joints, errors_deg, strict=True))


def find_ports(port: str) -> list[str]:
    if not (ports := [port] if port else list(usb_ports())):
        raise DemoforgeError("there is no USB serial port. Plug the leader in, or name its port.")
    return ports


def baud_rates(baud: int | None) -> tuple[int, ...]:
    if baud is not None and baud not in BAUD_RATES:
        raise UnknownNameError("baud rate", baud, map(str, sorted(BAUD_RATES)))
    return (baud,) if baud else BAUD_RATES


def _find_servos(
    port: str, baud: int | None, joints: int, say: Callable[[str], None]
) -> tuple[list[int], int]:
    """Return the ids of a leader's servos, and their baud rate."""
    found = scan_port(port, baud_rates(baud), enough=joints + 1)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    if found.error or not found.baud_rate:
        raise DemoforgeError(found.error)
    ids = [servo.id for servo in found.servos if servo.baud_rate == found.baud_rate]
    if len(ids) not in (joints, joints + 1):
        raise DemoforgeError(
            f"{port}: the servos {ids} answer, and this robot's leader has {joints} joints and a "
            "trigger. Check the cables, or name the follower with --robot."
        )
    if len(ids) == joints:
        say(f"Warning: only {joints} servos answer, so this leader gets no trigger.")
    return ids, found.baud_rate
