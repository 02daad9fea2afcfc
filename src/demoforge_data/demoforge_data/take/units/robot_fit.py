"""States that an imported take is of a robot, in that robot's joints, once the data agrees."""

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between, unflatten_all
from demoforge_core.geometry.poses import Array, flatten
from demoforge_core.robot.description import ArmDescription, RobotDescription
from demoforge_data.take.contents import Take
from demoforge_data.take.units.arm_columns import with_joints
from demoforge_data.take.units.conversion import converted, quantities, unconverted
from demoforge_data.take.units.mapping import MappingError
from demoforge_data.take.units.modelled_poses import with_modelled_poses
from demoforge_data.take.units.plausibility import refuse_unlikely_joints, usual_range
from demoforge_data.take.units.stated import RADIANS, ArmUnits, PoseUnits
from demoforge_robot.kinematics.chain import Chain, measure_chain
from demoforge_robot.kinematics.forward import Kinematics

_MAX_M_APART = 0.03
_MAX_RAD_APART = 0.1
_POSES = [
    PoseUnits(unit=unit, frame=frame, quaternions=order)
    for frame in ("base", "world")
    for unit in ("m", "mm")
    for order in ("xyzw", "wxyz")
]


class RobotFit:
    """Applies `--robot`. It says nothing of a gripper, whose direction no model shows."""

    def __init__(self, robot: RobotDescription) -> None:
        self._robot = robot
        self._kinematics = {n: Kinematics(measure_chain(arm)) for n, arm in robot.arms.items()}

    def apply(self, take: Take) -> Take:
        """Name and order the joints as the robot's, and mark as known what its model confirms.

        An arm without tool poses gets those of the model.

        Raises:
            MappingError: If the joints, or the tool's poses, cannot be that robot's.
        """
        pairs = self._pairs(take)
        # Of several arms that are each this robot, nothing says where they stand.
        is_placed = len(pairs) <= len(self._robot.arms)
        for arm, own in pairs.items():
            kinematics = self._kinematics[own]
            take = self._fit(take, arm, self._robot.arms[own], kinematics, is_placed)
            take = with_modelled_poses(take, arm, kinematics.forward_all)
        return take.with_meta(robot=self._robot.name)

    def _pairs(self, take: Take) -> dict[str, str]:
        own = self._robot.arms
        if take.arms and len(own) == 1:
            return dict.fromkeys(take.arms, next(iter(own)))
        if not take.arms or take.arms.keys() - own.keys():
            raise MappingError(
                f"its arms are {', '.join(own)}, and the source's are "
                f"{', '.join(take.arms) or 'none'}. Name the arms and their columns in a --mapping."
            )
        return {arm: arm for arm in take.arms}

    def _fit(
        self, take: Take, arm: str, own: ArmDescription, kinematics: Kinematics, is_placed: bool
    ) -> Take:
        if not take.arms[arm].joints:
            raise MappingError(f"{arm} has no joints to hold against it. Use a --mapping.")
        raw = _with_its_joints(unconverted(take, arm), arm, own)
        units = raw.meta.arms[arm].source_units or ArmUnits()
        joints = units.joints or RADIANS
        units = units.model_copy(update={"joints": joints, "command": units.command or joints})
        take = converted(raw, arm, units)
        _refuse_beyond_limits(take, arm, kinematics.chain, own.limit_margin)
        refuse_unlikely_joints(take, arm)
        placed = units
        if units.base_pose is None and is_placed and not own.carrier:
            base_pose = tuple(flatten(own.carrier_T_base()).tolist())
            placed = units.model_copy(update={"base_pose": base_pose})
        if not take.arms[arm].tcp:
            return converted(raw, arm, placed)
        if units.tcp:
            distance_m, _ = _apart(fitted := converted(raw, arm, placed), arm, kinematics)
            if distance_m <= _MAX_M_APART:
                return fitted
            # It may well be that robot, standing elsewhere.
            if take.meta.arms[arm].tool_frame == "world":
                return take
            raise MappingError(
                f"its joints put the tool {distance_m:.3g} m from {arm}'s recorded pose. Check "
                "the robot's `tool`, and the base_pose in a --mapping."
            )
        for poses in _POSES:
            if poses.frame == "world" and placed.base_pose is None:
                continue
            guess = placed.model_copy(update={"tcp": poses, "target": units.target or poses})
            distance_m, angle = _apart(fitted := converted(raw, arm, guess), arm, kinematics)
            if distance_m <= _MAX_M_APART and angle <= _MAX_RAD_APART:
                return fitted
        return take


def _with_its_joints(take: Take, arm: str, own: ArmDescription) -> Take:
    """Match joints by name, or else in order. Any that follow the robot's are its fingers."""
    names, count = take.meta.arms[arm].joint_names, len(own.joints)
    if len(names) < count or (len(names) > count and not own.gripper):
        raise MappingError(
            f"it has {count} joints, and {arm} has {len(names)}: {', '.join(names)}."
        )
    by_name = set(own.joints) <= set(names)
    order = [names.index(joint) for joint in own.joints] if by_name else list(range(count))
    rest = [number for number in range(len(names)) if number not in order]
    is_gripper = len(rest) == 1 and not take.arms[arm].gripper
    if len(rest) == 1 and not (is_gripper or by_name):
        raise MappingError(f"it has {count} joints, and {arm} has {len(names)} and a gripper.")
    take = with_joints(take, arm, order, rest[0] if is_gripper else None)
    return take.with_arm(arm, take.arms[arm], joint_names=own.joints)


def _refuse_beyond_limits(take: Take, arm: str, chain: Chain, margin: float) -> None:
    values = quantities(take.arms[arm])["joints"]
    for name, (low, high), joint in zip(chain.joints, chain.limits, values.T, strict=True):
        least, most = usual_range(joint)
        if least < low - margin or most > high + margin:
            raise MappingError(
                f"its {name} goes from {low:.3g} to {high:.3g} rad, and {arm}'s from {least:.4g} "
                f"to {most:.4g}. If that is another unit, say so in a --mapping."
            )


def _apart(take: Take, arm: str, kinematics: Kinematics) -> tuple[float, float]:
    """Measure how far the recorded tool usually is from where the joints put it, in m and rad."""
    joints, tcp = take.arms[arm].joints, take.arms[arm].tcp
    if not (joints and tcp) or take.meta.arms[arm].tool_frame == "world":
        return np.inf, np.inf
    with np.errstate(all="ignore"):
        modelled: Array = kinematics.forward_all(joints.position[joints.nearest(tcp.t)])
        recorded = unflatten_all(tcp.values)
        distances = np.linalg.norm(modelled[:, :3, 3] - recorded[:, :3, 3], axis=1)
        return float(np.nanmedian(distances)), float(
            np.nanmedian(angles_between(modelled, recorded))
        )
