"""`demoforge leader scan`, `calibrate` and `show`."""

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

_Port = Annotated[
    str, typer.Argument(metavar="PORT", help="A serial port. By default, those on USB.")
]
_PortOption = Annotated[str, typer.Option("--port", metavar="PORT", help="The serial port.")]
_Baud = Annotated[int | None, typer.Option(metavar="RATE", help="Try only this baud rate.")]
_Arm = Annotated[str, typer.Option(metavar="NAME", help="Which arm, where there are several.")]
_LIVE_HZ = 15


def scan(port: _Port = "", named: _PortOption = "", baud: _Baud = None, json: Json = False) -> None:
    """Find the baud rate and the servos on a port."""
    from demoforge._workflows.leader import baud_rates, find_ports
    from demoforge_leader.arms.dynamixel.scan import scan_port

    scans = []
    for each in find_ports(port or named):
        remark(f"scanning {plain(each)}")
        scans.append(scan_port(each, baud_rates(baud)))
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
        str, typer.Option(metavar="R", help="The follower: a name or a path.")
    ] = "ur7e",
    arm: _Arm = "",
    baud: _Baud = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Do not round the offsets to quarter turns.")
    ] = False,
    out: Annotated[Path, path_option(metavar="FILE", help="The config to write.")] = Path(
        "my_gello.yaml"
    ),
    force: Force = False,
    json: Json = False,
) -> None:
    """Measure a leader step by step, and write its config.

    It finds the offsets, the signs and the trigger's range.
    """
    from demoforge._workflows.leader import calibrate_leader

    calibration, errors = calibrate_leader(
        port or named, baud, robot, arm, exact, out, force, _ask, lambda text: remark(plain(text))
    )
    if json:
        print_json({"path": out, "errors_deg": list(errors.values())} | _meaning(calibration))
    else:
        print_table(("joint", "error (degrees)"), errors.items())
        print(f"The largest remaining error is {max(map(abs, errors.values()))} degrees.")
        print(f"Wrote {plain(out)}. Try it: demoforge leader show {plain(out)} --live")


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
    from demoforge_leader.arms.dialects import read_leader_file
    from demoforge_leader.arms.dynamixel.bus import retried
    from demoforge_leader.arms.gello import Gello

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
        with Gello(first, port) as gello:
            sample = retried(gello.read)
        document |= {"joints": sample.position.tolist(), "trigger": sample.gripper}
    elif live:
        _watch(first, port)
    if json:
        print_json(document)


def _ask(task: str) -> None:
    remark(f"{task} Then press Enter.")
    if not sys.stdin.readline():
        raise DemoforgeError("the input ended before the calibration did. Nothing was written.")


def _meaning(leader: "GelloCalibration") -> dict[str, object]:
    values = leader.model_dump(mode="json")
    gripper = {key: values.pop(f"gripper_{key}") for key in ("id", "open_deg", "closed_deg")}
    return values | {
        "gripper": None if leader.gripper_id is None else gripper,
        "calibration_sha256": leader.sha256(),
    }


def _print_meaning(name: str, leader: "GelloCalibration") -> None:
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


def _watch(leader: "GelloCalibration", port: str) -> None:
    from demoforge_leader.arms.dynamixel.bus import LeaderError, retried
    from demoforge_leader.arms.gello import Gello

    start, end = ("\r\x1b[K", "") if sys.stdout.isatty() else ("", "\n")
    with Gello(leader, port) as gello, suppress(KeyboardInterrupt):
        retried(gello.read)
        while True:
            try:
                sample = gello.read()
                angles = " ".join(f"{math.degrees(angle):7.1f}" for angle in sample.position)
                line = f"degrees {angles}   trigger {sample.gripper:.2f}"
            except LeaderError as error:
                line = plain(error)
            print(start + line, end=end, flush=True)
            time.sleep(1 / _LIVE_HZ)
    print()
