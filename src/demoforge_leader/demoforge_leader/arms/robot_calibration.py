"""Which calibration drives an arm, and whether it may."""

from demoforge_core.config.installed_files import built_in_configs, find_config
from demoforge_core.errors import ConfigError
from demoforge_core.profile import Profile
from demoforge_core.profile.description import GelloSettings, owner
from demoforge_core.robot.description import RobotDescription
from demoforge_leader.arms.dialects import LeaderCalibration, load_calibration, read_leader_file
from demoforge_leader.arms.feetech.calibration import FeetechCalibration

_BUILT_IN_BY_JOINTS = {5: "so101", 7: "gello_franka"}


def calibration_for(config: str, robot: RobotDescription, arm: str) -> LeaderCalibration:
    """Load an arm's calibration. Without a `config`, it is the built-in one of as many joints."""
    joints = len(robot.arms[arm].joints)
    config = config or _BUILT_IN_BY_JOINTS.get(joints, "gello_ur")
    calibration = load_calibration(config, arm)
    if len(calibration.joint_ids) != joints:
        raise ConfigError(
            f"{config}: {len(calibration.joint_ids)} joint_ids, but {robot.name}'s "
            f"{arm} has {joints} joints. Use a leader that was built for this arm, or name its "
            "own robot with task:= or robot:=."
        )
    if isinstance(calibration, FeetechCalibration):
        return calibration.in_order_of(robot.arms[arm].joints)
    return calibration


def is_built_in(config: str) -> bool:
    """Tell whether `config` leads to a calibration that we ship, by default, name or path."""
    if not config:
        return True
    return any(map(find_config("leader", config).samefile, built_in_configs("leader").values()))


def own_calibration_needed(
    calibration: LeaderCalibration, robot: RobotDescription, arm: str
) -> str:
    """Explain why a built-in calibration may not drive this real arm, and give the fix."""
    is_built_in_robot = robot.name in built_in_configs("robot")
    options = f"--robot {robot.name if is_built_in_robot else 'ROBOT_FILE'}"
    if len(robot.arms) > 1:
        options += f" --arm {arm}"
    if isinstance(calibration, FeetechCalibration):
        return (
            "a real arm needs your own leader's calibration. Launch with leader:=FILE, which is "
            f"LeRobot's JSON or what `demoforge leader calibrate PORT {options}` writes. With no "
            "leader, add with_leader:=false."
        )
    return (
        "a real arm needs your own leader's calibration. A built-in one describes another GELLO, "
        f"and can move {robot.name}'s {arm} the wrong way. Run `demoforge leader calibrate --out "
        f"my_gello.yaml {options}`, and launch with leader:=my_gello.yaml (a node's own parameter "
        "is config, or teleop_input's leader). With no GELLO, choose a profile such as ik, or add "
        "with_leader:=false."
    )


def gellos_of(profile: Profile, leader: str, port: str) -> list[GelloSettings]:
    """List a profile's GELLOs, left first, with the launch's `leader` and `port` in their place.

    Each gives one value for every GELLO, with commas between. One file may also hold them all.
    """
    gellos = profile.gellos()
    if leader and not gellos:
        raise ConfigError(
            f"leader:={leader} has no use, as the profile enables no GELLO. Leave it out, or "
            "choose a profile such as gello_ur."
        )
    if leader:
        # The profile's ports go with its calibrations: a file knows where its own device is.
        configs = _one_config_each(leader, gellos)
        gellos = [
            gello.model_copy(update={"config": config, "port": ""})
            for gello, config in zip(gellos, configs, strict=True)
        ]
    if port:
        ports = port.split(",")
        if len(ports) != len(gellos):
            raise ConfigError(f"port names {len(ports)} port(s) for {len(gellos)} GELLO(s).")
        gellos = [g.model_copy(update={"port": p}) for g, p in zip(gellos, ports, strict=True)]
    return gellos


def _one_config_each(leader: str, gellos: list[GelloSettings]) -> list[str]:
    configs = leader.split(",") if len(gellos) > 1 else [leader]
    if len(configs) == len(gellos) and all(configs):
        return configs
    if len(configs) == 1 and len(read_leader_file(leader).leaders) > 1:
        return configs * len(gellos)
    arms = " and ".join(owner(gello.robot_path) for gello in gellos)
    raise ConfigError(
        f"leader:={leader} does not give one calibration each for {arms}. Name their files in "
        "that order, with a comma between."
    )
