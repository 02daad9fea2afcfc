"""Makes objects immovable, while their poses stay in `qpos`.

A fixed object keeps its free joint, so a layout only sets state, and `qpos` alone poses any scene.
That joint gets so much damping that a kilonewton moves it a nanometre a second.
"""

import itertools
from collections.abc import Collection
from typing import Any

import mujoco

# More would loosen the solver, whose tolerance goes by inertia, until what stands on it jittered.
_ARMATURE = 100.0
_DAMPING = 1e12


def fix_bodies(spec: Any, model: Any, names: Collection[str]) -> None:
    """Fix the free bodies of those names, given the model that the spec compiles to."""
    if not names:
        return
    fixed = {model.body(name).id for name in names}
    for joint in spec.joints:
        if joint.type == mujoco.mjtJoint.mjJNT_FREE and joint.parent.id in fixed:
            joint.armature, joint.damping[0] = _ARMATURE, _DAMPING
    solid = set(model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0].tolist())
    still = [b for b in spec.bodies if b.id in solid and model.body_weldid[b.id] in {0, *fixed}]
    for body in still:
        body.name = body.name or f"unnamed-{body.id}"
    excluded = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    # Contacts between things that cannot move would only cost time.
    for first, second in itertools.combinations(still, 2):
        apart = model.body_weldid[first.id] != model.body_weldid[second.id]
        if apart and frozenset((first.name, second.name)) not in excluded:
            spec.add_exclude(bodyname1=first.name, bodyname2=second.name)
