"""Small arms of our own, written in the ways that makers write theirs."""

from pathlib import Path

import trimesh

JOINTS = ["pan", "shoulder", "elbow", "twist", "pitch", "roll"]
KEYS = {
    "joints": JOINTS,
    "home": [0, 0, 0, 0, 1.57, 0],
    "flange_site": "hand",
    "flange_rpy": [1.5708, 0, 1.5708],
    "tool": [0, 0, 0.104],
    "gripper": {
        "name": "jaws",
        "joint": "left",
        "reversed": True,
        "grasp_offset": [0, 0, -0.018],
        "grasp_yaw": 1.5708,
    },
}
"""The right keys for each arm here. Its fingers end 0.1 m along the hand's x, and open along y."""

EQUALITY = '<equality><joint joint1="right" joint2="left" polycoef="0 -1 0 0 0"/></equality>'
TENDON = """<tendon><fixed name="both">
  <joint joint="left" coef="0.5"/><joint joint="right" coef="-0.5"/>
</fixed></tendon>"""
JAW_SERVO = '<position name="close" joint="left" kp="1000" kv="50" ctrlrange="0 0.04"/>'

_LINKS = (
    ("turret", "0 0 0.06", "0 0 1", "0 0 0.02 0 0 0.03"),
    ("upper_arm", "0 0 0.06", "0 1 0", "0 0 0.04 0 0 0.26"),
    ("forearm", "0 0 0.3", "0 1 0", "0.04 0 0 0.16 0 0"),
    ("lower_forearm", "0.2 0 0", "1 0 0", "0.02 0 0 0.08 0 0"),
    ("wrist", "0.12 0 0", "0 1 0", "0.02 0 0 0.03 0 0"),
    ("hand", "0.07 0 0", "1 0 0", "0.01 -0.03 0 0.01 0.03 0"),
)
_SIDES = (("left", 1, (0, 0.04)), ("right", -1, (-0.04, 0)))


def write_mjcf(
    folder: Path,
    arm_motor: str = '<position joint="{}" kp="1000" kv="50"/>',
    jaw_motors: str = JAW_SERVO,
    coupling: str = EQUALITY,
    joint_options: str = 'armature="0.05"',
    cad: bool = False,
    beside: str = "",
) -> Path:
    """Write a six-joint arm. With `cad`, its base and fingers are meshes with bloated hulls."""
    links = "".join(
        f'<body name="{link}" pos="{position}"><geom type="capsule" size="0.015" fromto="{ends}"/>'
        f'<joint name="{joint}" axis="{axis}" range="-2.5 2.5" {joint_options}/>'
        for joint, (link, position, axis, ends) in zip(JOINTS, _LINKS, strict=True)
    )
    fingers, assets, base = "", "", ""
    for side, sign, (low, high) in _SIDES:
        shape = f'type="box" size="0.035 0.004 0.01" pos="0.065 {sign * 0.004} 0"'
        if cad:
            # A rack reaches across the hand from the finger's root.
            finger = _box((0.07, 0.008, 0.02), (0.065, sign * 0.004, 0))
            rack = _box((0.006, 0.08, 0.008), (0.033, -sign * 0.036, sign * 0.016))
            (finger + rack).export(folder / f"{side}.stl")
            assets += f'<mesh file="{side}.stl"/>'
            shape = f'type="mesh" mesh="{side}" contype="2"'
        fingers += (
            f'<body name="{side}_finger"><geom {shape}/>'
            f'<joint name="{side}" type="slide" axis="0 1 0" range="{low} {high}"/></body>'
        )
    if cad:
        _box((0.1, 0.1, 0.075), (0, 0, 0.0375)).export(folder / "base.stl")
        assets += '<mesh file="base.stl"/>'
        base = '<geom type="mesh" mesh="base"/>'
    (path := folder / "arm.xml").write_text(f"""<mujoco>
<compiler angle="radian"/><asset>{assets}</asset>
<worldbody>{beside}<body name="base">{base}{links}{fingers}{"</body>" * 7}</worldbody>
{coupling}
<actuator>{"".join(arm_motor.replace("{}", joint) for joint in JOINTS)}{jaw_motors}</actuator>
</mujoco>""")
    return path


def write_urdf(folder: Path, mimic: bool = True, shapes: str = "collision") -> Path:
    """Write the same arm as a CAD exporter would, with 1 for every effort and velocity."""
    inertial = '<inertial><mass value="0.1"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>'  # noqa: E501

    def part(joint, kind, parent, link, position, axis, ends, box, centre, more=""):
        return f"""<link name="{link}">{inertial}
<{shapes}><origin xyz="{centre}"/><geometry><box size="{box}"/></geometry></{shapes}></link>
<joint name="{joint}" type="{kind}"><parent link="{parent}"/><child link="{link}"/>{more}
<origin xyz="{position}"/><axis xyz="{axis}"/>
<limit lower="{ends[0]}" upper="{ends[1]}" effort="1" velocity="1"/></joint>"""

    text, parent = '<link name="base"/>', "base"
    for joint, (link, position, axis, _) in zip(JOINTS, _LINKS, strict=True):
        box = "0.03 0.03 0.03"
        text += part(joint, "revolute", parent, link, position, axis, (-2.5, 2.5), box, "0 0 0")
        parent = link
    for side, sign, ends in _SIDES:
        follows = mimic and side == "right"
        more = '<mimic joint="left" multiplier="-1"/>' if follows else ""
        shape = "0.07 0.008 0.02", f"0.065 {sign * 0.004} 0"
        text += part(side, "prismatic", "hand", f"{side}_tip", "0 0 0", "0 1 0", ends, *shape, more)
    (path := folder / "arm.urdf").write_text(f'<robot name="arm">{text}</robot>')
    return path


def _box(size, centre):
    return trimesh.creation.box(size).apply_translation(centre)
