"""Finds an arm's servos, calibrates it with a person's help, and writes its file."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import ArmDescription, load_robot
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind
from demoforge_leader.arms.buses import BUSES
from demoforge_leader.arms.calibration_wizard import CalibrationWizard, JointPrompt
from demoforge_leader.arms.dialects import LeaderCalibration, load_calibration, read_leader_file
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.bus import FeetechBus
from demoforge_leader.arms.feetech.calibration import FeetechCalibration
from demoforge_leader.arms.feetech.range_wizard import RangeWizard
from demoforge_leader.arms.scan import Scan, scan_port
from demoforge_leader.arms.serial_ports import lasting_name, usb_ports

Tell = Callable[[str], None]

_SO101 = "so101"
_GELLO_ROBOT, _GELLO_SERVOS = "ur7e", 7


class LeaderConfigKind(OutputKind):
    noun = "a leader config of demoforge's"
    is_file = True

    def recognises(self, path: Path) -> bool:
        try:
            dialect = read_leader_file(path.absolute()).dialect
        except DemoforgeError:
            return False
        return dialect in ("demoforge", "LeRobot")


@dataclass(frozen=True)
class CalibratedArm:
    port: str
    path: Path
    calibration: LeaderCalibration
    errors_deg: dict[str, float]
    """What remains for each joint of a GELLO, when its first pose is held again."""


def calibrate_arm(
    port: str,
    baud: int | None,
    robot: str,
    arm: str,
    exact: bool,
    out: Path | None,
    force: bool,
    ask: Tell,
    say: Tell,
) -> CalibratedArm:
    """Calibrate a GELLO, or an SO-101 leader or follower, and write its file.

    Args:
        robot: If empty, the SO-101 for up to six Feetech servos, and otherwise the UR7e.
        ask: Gives the person a task, and returns when it is done.
    """
    follower = _load_arm(robot, arm) if robot else None
    found = _scan(port, baud, len(follower.joints) + 1 if follower else _GELLO_SERVOS, say)
    nominal = load_calibration(_SO101)
    assert isinstance(nominal, FeetechCalibration)
    is_so101 = (
        follower.joints == nominal.names[:-1] if follower else len(found.servos) < _GELLO_SERVOS
    )
    if found.bus == "feetech" and is_so101:
        return _calibrate_so101(found, nominal, out or Path("my_so101.json"), force, ask, say)
    follower = follower or _load_arm(_GELLO_ROBOT, arm)
    return _calibrate_gello(found, follower, exact, out or Path("my_gello.yaml"), force, ask, say)


def set_servo_id(port: str, new_id: int, say: Tell) -> Scan:
    """Give the only Feetech servo on a port an id and the usual baud rate. Return it as it was."""
    found = _scan(port, None, 256, say)
    if found.bus != "feetech":
        raise DemoforgeError(f"{found.port}: these are Dynamixels. Use Dynamixel Wizard.")
    servo, *others = found.servos
    if others:
        raise DemoforgeError(
            f"{found.port}: the servos {[each.id for each in found.servos]} answer. Connect only "
            f"the one that is to be servo {new_id}."
        )
    with closing(FeetechBus(found.port, servo.baud_rate, [servo.id])) as bus:
        bus.renumber(servo.id, new_id)
    with closing(FeetechBus(found.port, sts3215.BAUD_RATE, [new_id])) as bus:
        bus.write("lock", {new_id: 1})
    return found


def find_ports(port: str) -> list[str]:
    if not (ports := [port] if port else list(usb_ports())):
        raise DemoforgeError("there is no USB serial port. Plug the arm in, or name its port.")
    return ports


def _load_arm(robot: str, arm: str) -> ArmDescription:
    described = load_robot(robot)
    return described.arms[described.choose_arm(arm)]


def _scan(port: str, baud: int | None, enough: int, say: Tell) -> Scan:
    port, *others = ports = find_ports(port)
    if others:
        raise DemoforgeError(f"there are several ports. Name one: {', '.join(ports)}.")
    found = scan_port(port, baud, enough)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    if found.error:
        raise DemoforgeError(found.error)
    return found


def _calibrate_so101(
    found: Scan, nominal: FeetechCalibration, out: Path, force: bool, ask: Tell, say: Tell
) -> CalibratedArm:
    if strangers := [servo.id for servo in found.servos if servo.id not in nominal.servo_ids]:
        raise DemoforgeError(
            f"{found.port}: the servos {strangers} answer, and an SO-101's are "
            f"{list(nominal.servo_ids)}. Change an id with {sts3215.SETUP_TOOL}, or name another "
            "follower with --robot."
        )
    # A place that cannot be written is refused before the person has done the work.
    output = Output(out, LeaderConfigKind(), force)
    with output.writing() as file, closing(nominal.make_bus(found.port)) as bus:
        if any(bus.read("homing_offset")):
            say("This arm has been calibrated before. If you finish, its older files stop working.")
        wizard = RangeWizard(bus, nominal, ask, say)
        arm = wizard.measure()
        file.write_text(arm.model_dump_json(indent=4) + "\n")
        wizard.store(arm)
    return CalibratedArm(found.port, out, FeetechCalibration.of(arm, str(out)), {})


def _calibrate_gello(
    found: Scan, follower: ArmDescription, exact: bool, out: Path, force: bool, ask: Tell, say: Tell
) -> CalibratedArm:
    # Scanning a port needs no MuJoCo.
    from demoforge_robot.kinematics.chain import measure_chain
    from demoforge_robot.kinematics.directions import positive_directions
    from demoforge_robot.kinematics.forward import Kinematics

    assert found.bus
    assert found.baud_rate
    with Output(out, LeaderConfigKind(), force).writing() as file:
        ids = _gello_ids(found, len(follower.joints), say)
        pose = follower.calibration_pose or follower.home
        directions = positive_directions(Kinematics(measure_chain(follower)), np.array(pose))
        joints = list(map(JointPrompt, follower.joints, pose, directions))
        with closing(BUSES[found.bus].open(found.port, found.baud_rate, ids)) as bus:
            wizard = CalibrationWizard(ids, bus.positions, ask, say)
            result = wizard.run(joints, len(ids) > len(joints), exact)
        line = {"port": lasting_name(found.port), "bus": found.bus, "baud_rate": found.baud_rate}
        calibration = result.calibration.model_copy(update=line)
        values = calibration.model_dump(mode="json", exclude_none=True)
        file.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None))
    errors_deg = np.degrees(result.errors).round(1).tolist()
    return CalibratedArm(
        found.port, out, calibration, dict(zip(follower.joints, errors_deg, strict=True))
    )


def _gello_ids(found: Scan, joints: int, say: Tell) -> list[int]:
    ids = [servo.id for servo in found.servos if servo.baud_rate == found.baud_rate]
    if len(ids) not in (joints, joints + 1):
        raise DemoforgeError(
            f"{found.port}: the servos {ids} answer, and this robot's leader has {joints} joints "
            "and a trigger. Check the cables, or name the follower with --robot."
        )
    if len(ids) == joints:
        say(f"Warning: only {joints} servos answer, so this leader gets no trigger.")
    return ids
