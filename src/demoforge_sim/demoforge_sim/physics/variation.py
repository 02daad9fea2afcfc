"""Draws masses, frictions and servo gains from a task's ranges, and puts them into a model."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from demoforge_core.task import TaskDescription
from demoforge_core.task.ranges import Amount, coefficients, ends
from demoforge_sim.physics.gripper import actuator_of
from demoforge_sim.scene.index import ObjectIndex


def physics_ranges(task: TaskDescription) -> dict[str, tuple[float, float]]:
    """Collect what each attempt draws, by its key in the task, such as objects.mug.mass."""
    given: dict[str, Amount | None] = {}
    for name, described in sorted(task.objects.items()):
        given[f"objects.{name}.mass"] = described.mass
        if described.friction is not None:
            given[f"objects.{name}.friction"] = coefficients(described.friction)[0]
    for name, surface in (("floor", task.floor), ("table", task.table)):
        given[f"{name}.friction"] = coefficients(surface.friction)[0] if surface else None
    gains = {f"servo.{name}": ends(factor) for name, factor in task.servo if factor != 1}
    return {key: amount for key, amount in given.items() if isinstance(amount, tuple)} | gains


def draw_physics(task: TaskDescription, rng: np.random.Generator) -> dict[str, float]:
    return {key: float(rng.uniform(*span)) for key, span in physics_ranges(task).items()}


def apply_physics(
    values: Mapping[str, float], task: TaskDescription, index: ObjectIndex, nominal: Any, model: Any
) -> None:
    """Make `model`, a copy of `nominal`, differ from it by the drawn values."""
    for key, value in values.items():
        *_, name, quantity = key.split(".")
        if quantity == "mass":
            bodies = index.bodies(name)
            factor = value / nominal.body_mass[bodies].sum()
            model.body_mass[bodies] = nominal.body_mass[bodies] * factor
            model.body_inertia[bodies] = nominal.body_inertia[bodies] * factor
        elif quantity == "friction":
            model.geom_friction[index.geoms(name), 0] = value
        else:
            actuators, term = _position_actuators(task, model), 1 if quantity == "kp" else 2
            model.actuator_biasprm[actuators, term] = (
                nominal.actuator_biasprm[actuators, term] * value
            )
            if quantity == "kp":
                model.actuator_gainprm[actuators, 0] = (
                    nominal.actuator_gainprm[actuators, 0] * value
                )
    if any(key.endswith(".mass") for key in values):
        mujoco.mj_setConst(model, mujoco.MjData(model))
        # That also measures the scene again, though its XML states these.
        for key in ("extent", "center"):
            setattr(model.stat, key, getattr(nominal.stat, key))


def _position_actuators(task: TaskDescription, model: Any) -> list[int]:
    return [
        actuator_of(model, model.joint(f"{name}/{joint}"))
        for name, arm in task.robot.arms.items()
        for joint in (() if arm.floating else arm.joints)
    ]
