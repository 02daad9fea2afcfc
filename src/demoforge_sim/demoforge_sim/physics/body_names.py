"""What each body of a compiled scene belongs to, in a user's words."""

from typing import Any

from demoforge_core.task import TaskDescription
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_sim.scene.objects import body_name

HAND, ARM, OTHER_ARM = "the hand", "the arm", "another arm"
BASE, SURROUNDINGS = "the robot's base", "the surroundings"


def rigid_bodies(model: Any, task: TaskDescription) -> dict[int, str]:
    """Find each object's body, and that of each part that has a joint, by their numbers."""
    bodies = {model.body(body_name(name)).id: name for name in task.object_names}
    return {
        body: name
        for body, name in bodies.items()
        if name in task.objects or (model.body_jntnum[body] and model.body_parentid[body])
    }


def body_names(model: Any, task: TaskDescription, arm: str = "") -> list[str]:
    """Name every body. With `arm`, the hands and links of any others are `OTHER_ARM`."""
    known, roots = rigid_bodies(model, task), set()
    for name in task.robot.arms:
        flange = model.body(f"{name}/{FLANGE_SITE}").id
        is_ours = arm in ("", name)
        known[model.body_weldid[flange]] = HAND if is_ours else OTHER_ARM
        roots.add(model.body_rootid[flange])
        link = model.body_parentid[model.body_weldid[flange]]
        while model.body_weldid[link]:
            if is_ours or link not in known:
                known[link] = ARM if is_ours else OTHER_ARM
            link = model.body_parentid[link]
    names = [SURROUNDINGS]
    # MuJoCo numbers a parent before its children.
    for body in range(1, model.nbody):
        names.append(
            known.get(body) or (BASE if body in roots else names[model.body_parentid[body]])
        )
    return names


def geom_names(model: Any, task: TaskDescription, arm: str = "") -> list[str]:
    """Name every geom after its body, but for the floor and the table."""
    bodies = body_names(model, task, arm)
    names = [bodies[body] for body in model.geom_bodyid]
    for geom, name in enumerate(names):
        if name == SURROUNDINGS:
            own = model.geom(geom).name
            names[geom] = next((f"the {s}" for s in ("floor", "table") if s in own), name)
    return names
