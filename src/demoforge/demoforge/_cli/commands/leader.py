"""`demoforge leader scan`, `calibrate`, `show` and `set-id`."""

import math
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli.options import Force, Json, path_option
from demoforge._cli.output import print_json, print_table, remark
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_leader.arms.calibration import GelloCalibration
    from demoforge_leader.arms.dialects import LeaderCalibration
    from demoforge_leader.arms.feetech.calibration import FeetechCalibration

_Port = Annotated[
    str, typer.Argument(metavar="PORT", help="A serial port. By default, those on USB.")
]
_PortOption = Annotated[str, typer.Option("--port", metavar="PORT", help="The serial port.")]
_Baud = Annotated[int | None, typer.Option(metavar="RATE", help="Try only this baud rate.")]
_Arm = Annotated[str, typer.Option(metavar="NAME", help="Which arm, where there are several.")]
_LIVE_HZ = 15


def scan(port: _Port = "", named: _PortOption = "", baud: _Baud = None, json: Json = False) -> None:
    """Find the baud rate and the servos on a port."""
    from demoforge._workflows.leader import find_ports
    from demoforge_leader.arms.scan import scan_port

    scans = []
    for each in find_ports(port or named):
        remark(f"scanning {plain(each)}")
        scans.append(scan_port(each, baud))
    if json:
        entries = [asdict(found) | {"baud_rate": found.baud_rate} for found in scans]
        print_json({"ports": entries})
    for found in scans:
        if found.servos and not json:
            print(f"{plain(found.port)}: {len(found.servos)} servo(s) at {found.baud_rate} baud")
            rows = ((s.id, s.baud_rate, s.model, s.firmware) for s in found.servos)
            print_table(("id", "baud", "model", "firmware"), rows)
        for warning in found.warnings:
            remark(f"Warning: {plain(warning)}")
        if found.error:
            remark(f"Error: {plain(found.error)}")
    raise typer.Exit(all(found.error for found in scans))


def calibrate(
    port: _Port = "",
    named: _PortOption = "",
    robot: Annotated[
        str,
        typer.Option(
            metavar="R",
            help="The follower: a name or a path. By default ur7e, or so101 for an SO-101.",
        ),
    ] = "",
    arm: _Arm = "",
    baud: _Baud = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Do not round a GELLO's offsets to quarter turns.")
    ] = False,
    out: Annotated[
        Path | None,
        path_option(metavar="FILE", help="By default my_gello.yaml, or my_so101.json."),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Measure a GELLO or an SO-101 step by step, and write its file.

    A GELLO gets its offsets, signs and trigger. An SO-101 gets its ranges, as in LeRobot.
    """
    from demoforge._workflows.leader import calibrate_arm

    done = calibrate_arm(port or named, baud, robot, arm, exact, out, force, _ask, _say)
    errors, path = done.errors_deg, plain(done.path)
    if json:
        fit = {"errors_deg": list(errors.values())} if errors else {}
        print_json({"path": done.path} | fit | _meaning(done.calibration))
        return
    if errors:
        print_table(("joint", "error (degrees)"), errors.items())
        print(f"The largest remaining error is {max(map(abs, errors.values()))} degrees.")
    else:
        _print_meaning("", done.calibration)
    where = "" if errors else f" --port {plain(done.port)}"
    print(f"Wrote {path}. Try it: demoforge leader show {path} --live{where}")


def set_id(
    new_id: Annotated[
        int,
        typer.Argument(metavar="ID", min=0, max=253, help="1 is an SO-101's base, 6 its gripper."),
    ],
    port: _PortOption = "",
    json: Json = False,
) -> None:
    """Give the only Feetech servo on a port its id, and 1000000 baud."""
    from demoforge._workflows.leader import set_servo_id

    found = set_servo_id(port, new_id, _say)
    (old,) = found.servos
    if json:
        print_json({"port": found.port, "id": new_id, "old_id": old.id})
    else:
        print(f"{plain(found.port)}: servo {old.id} is now servo {new_id}.")


def show(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="A built-in leader's name, or a file.")
    ],
    arm: _Arm = "",
    live: Annotated[
        bool, typer.Option("--live", help="Show the angles until Ctrl-C; with --json, once.")
    ] = False,
    port: _PortOption = "",
    json: Json = False,
) -> None:
    """Say what a leader's config means."""
    from demoforge_leader.arms.bus import retried
    from demoforge_leader.arms.dialects import read_leader_file
    from demoforge_leader.arms.leader_arm import LeaderArm

    file = read_leader_file(config)
    leaders = {arm: file.choose(arm)} if arm or live else file.leaders
    first = next(iter(leaders.values()))
    document = {"path": file.path, "dialect": file.dialect} | _meaning(first)
    if len(leaders) > 1:
        document["arms"] = {name: _meaning(leader) for name, leader in leaders.items()}
    if not json:
        print(f"{plain(file.path)} ({file.dialect})")
        for name, leader in leaders.items():
            _print_meaning(name, leader)
    if live and json:
        with LeaderArm(first, port) as device:
            sample = retried(device.read)
        document |= {"joints": sample.position.tolist(), "trigger": sample.gripper}
    elif live:
        _watch(first, port)
    if json:
        print_json(document)


def _ask(task: str) -> None:
    remark(f"{task} Then press Enter.")
    if not sys.stdin.readline():
        raise DemoforgeError("the input ended before the calibration did. Nothing was written.")


def _say(text: str) -> None:
    remark(plain(text))


def _meaning(leader: "LeaderCalibration") -> dict[str, object]:
    from demoforge_leader.arms.feetech.calibration import FeetechCalibration

    if isinstance(leader, FeetechCalibration):
        return {
            "bus": leader.bus,
            "baud_rate": leader.baud_rate,
            "joint_ids": list(leader.joint_ids),
            "gripper": {"id": leader.servo_ids[-1]},
            "servos": leader.arm.model_dump(),
            "calibration_sha256": leader.sha256(),
        }
    values = leader.model_dump(mode="json")
    gripper = {key: values.pop(f"gripper_{key}") for key in ("id", "open_deg", "closed_deg")}
    return values | {
        "gripper": None if leader.gripper_id is None else gripper,
        "calibration_sha256": leader.sha256(),
    }


def _print_meaning(name: str, leader: "LeaderCalibration") -> None:
    from demoforge_leader.arms.feetech.calibration import FeetechCalibration

    if isinstance(leader, FeetechCalibration):
        _print_ranges(leader)
    else:
        _print_offsets(name, leader)


def _print_ranges(leader: "FeetechCalibration") -> None:
    rows = []
    for name, servo in zip(leader.names, leader.servos, strict=True):
        ticks, travel = (
            f"{servo.range_min} to {servo.range_max}",
            2 * servo.degrees(servo.range_max),
        )
        rows.append((name, servo.id, servo.homing_offset, ticks, f"{travel:.0f}"))
    print_table(("joint", "servo", "homing offset", "range (ticks)", "travel (degrees)"), rows)
    print("Each joint's zero is the middle of its range. The trigger is 0 open and 1 closed.")


def _print_offsets(name: str, leader: "GelloCalibration") -> None:
    print(plain(f"{name and f'{name}: '}{leader.port} at {leader.baud_rate} baud"))
    joints = zip(leader.joint_ids, leader.joint_signs, leader.joint_offsets, strict=True)
    rows = (
        (number, servo, f"{sign:+d}", f"{offset:.3f} rad ({math.degrees(offset):.0f} degrees)")
        for number, (servo, sign, offset) in enumerate(joints, 1)
    )
    print_table(("joint", "servo", "sign", "offset"), rows)
    print("joint = sign * (servo angle - offset)")
    if leader.gripper_id is None:
        print("trigger: none")
    else:
        print(
            f"trigger: servo {leader.gripper_id}, open (0) at {leader.gripper_open_deg:.1f} "
            f"degrees and closed (1) at {leader.gripper_closed_deg:.1f}"
        )


def _watch(leader: "LeaderCalibration", port: str) -> None:
    from demoforge_leader.arms.bus import retried
    from demoforge_leader.arms.leader_arm import LeaderArm
    from demoforge_leader.errors import BusError

    start, end = ("\r\x1b[K", "") if sys.stdout.isatty() else ("", "\n")
    with LeaderArm(leader, port) as device, suppress(KeyboardInterrupt):
        retried(device.read)
        while True:
            try:
                sample = device.read()
                angles = " ".join(f"{math.degrees(angle):7.1f}" for angle in sample.position)
                line = f"degrees {angles}   trigger {sample.gripper:.2f}"
            except BusError as error:
                line = plain(error)
            print(start + line, end=end, flush=True)
            time.sleep(1 / _LIVE_HZ)
    print()
