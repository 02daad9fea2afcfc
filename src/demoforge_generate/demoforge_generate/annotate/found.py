"""Subtasks that are found from the demonstrations, for a task that gives none."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import Any

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_core.task.objects import owner_of
from demoforge_generate.algorithms.pushing import goal_of
from demoforge_generate.annotate.activities import Activities
from demoforge_generate.annotate.roles import Roles
from demoforge_generate.annotate.skills import FoundSkill, find_skills
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.shapes import BodyShapes

START = "_start"
"""Added to the name of a found signal, it names the start of that skill."""

_DESCRIPTIONS = {
    "grasped": "Grasp {body}",
    "placed": "Bring {body} to {reference}",
    "offered": "Hold {body} out",
    "released": "Let go of {body}",
    "kept": "Keep hold of {body}",
    "carried": "Carry {body} together",
    "moved": "Move {body}",
    "reached": "Reach {body}",
}


class FoundSubtasks:
    """One demonstration's skills, each under the name of the signal that ends it."""

    def __init__(self, task: TaskDescription, shapes: BodyShapes, demo: Demonstration) -> None:
        self.roles = Roles(task, demo.variables)
        activities = Activities(demo, shapes, self.roles.objects)
        self.demo = activities.righted()
        self.skills: dict[str, dict[str, FoundSkill]] = {}
        """By arm, and then by signal."""
        for arm, skills in find_skills(task, activities, self.roles).items():
            prefix, counts = f"{arm}_" if len(task.robot.arms) > 1 else "", Counter[str]()
            self.skills[arm] = {}
            for skill in skills:
                body = re.sub(r"[{}]", "", self.roles.template(skill.body)).replace("/", "_")
                counts[name := f"{prefix}{body}_{skill.kind}"] += 1
                self.skills[arm][name if counts[name] == 1 else f"{name}_{counts[name]}"] = skill

    def outline(self) -> tuple[tuple[str, str], ...]:
        """List each arm with each of its signals. Takes that do the same have the same outline."""
        return tuple((arm, name) for arm, skills in self.skills.items() for name in skills)

    def marked(self) -> Demonstration:
        """Give the demonstration with the signals that start and end its skills."""
        rows: dict[str, int] = {}
        for name, skill in (item for each in self.skills.values() for item in each.items()):
            rows |= {name + START: skill.start, name: skill.end}
        return replace(self.demo, found=rows)

    def skill(self, signal: str) -> FoundSkill | None:
        return next((each[signal] for each in self.skills.values() if signal in each), None)

    def at(self, place: Place) -> FoundSkill:
        return list(self.skills[place.arm].values())[place.number]


def with_found_subtasks(task: TaskDescription, takes: Sequence[FoundSubtasks]) -> TaskDescription:
    """Give the task the subtasks that most of the takes have, and the constraints between them."""
    outlines = Counter(filter(None, (take.outline() for take in takes)))
    if not outlines:
        raise DemoforgeError(
            f"{task.name} has no `subtasks`, and none can be found: in its takes no hand comes to "
            "an object. Give them in the task's file, or with --descriptor."
        )
    usual = max(outlines, key=lambda outline: (outlines[outline], -len(outline)))
    alike = [take for take in takes if take.outline() == usual]
    subtasks = {
        arm: [_subtask(task, name, alike) for name in skills]
        for arm, skills in alike[0].skills.items()
    }
    places = [Place(arm, n) for arm, each in subtasks.items() for n in range(len(each))]
    changes = {
        "subtasks": subtasks,
        "constraints": list(_constraints(places, alike)),
        "algo": "dexmimicgen" if len(subtasks) > 1 and task.algo == "mimicgen" else task.algo,
    }
    if len(subtasks) == 1:
        if task.algo == "dexmimicgen" and len(task.robot.arms) > 1:
            changes["algo"] = "mimicgen"
        policy = task.generation_policy
        changes["generation_policy"] = dict(policy) | {"select_src_per_subtask": True}
    return parse(TaskDescription, dict(task) | changes, f"the subtasks found for {task.name}")


def is_found_name(signal: str) -> bool:
    """Tell whether a signal is named as those are that are found in a demonstration."""
    return bool(re.fullmatch(rf".+_({'|'.join(_DESCRIPTIONS)})(_\d+)?({START})?", signal))


def refuse_other_steps(task: TaskDescription, demo: Demonstration) -> None:
    """Refuse a demonstration that does not go through the subtasks found in most of the others."""
    usual = [str(task.subtask(place).subtask_term_signal) for place in task.places()]
    if (own := list(demo.found)[1::2]) != usual:
        raise DemoforgeError(
            f"its steps are {', '.join(own) or 'none'}, and the usual ones {', '.join(usual)}"
        )


def _subtask(task: TaskDescription, signal: str, takes: Sequence[FoundSubtasks]) -> dict[str, Any]:
    found = [(take.roles, skill) for take in takes if (skill := take.skill(signal))]
    references = Counter(roles.template(skill.reference) for roles, skill in found)
    reference = references.most_common(1)[0][0]
    roles, skill = found[0]
    body = roles.template(skill.body)
    params: dict[str, object] = {}
    if skill.kind in ("placed", "offered"):
        params["attached_object"] = body
    elif skill.kind == "moved" and body == owner_of(body) and goal_of(task, body):
        params["push_to_goal"] = True
    return {
        "object_ref": reference,
        "description": _DESCRIPTIONS[skill.kind].format(
            body=body, reference=reference or "its place"
        ),
        "subtask_start_signal": signal + START,
        "subtask_term_signal": signal,
        "algo_params": params,
    }


def _constraints(
    places: Sequence[Place], takes: Sequence[FoundSubtasks]
) -> Iterator[Mapping[str, Any]]:
    """Tie together what two arms carry, and keep the order that every take has."""
    first, before = takes[0], set()
    for former, latter in permutations(places, 2):
        one, other = first.at(former), first.at(latter)
        if former.arm == latter.arm:
            continue
        if one.kind == other.kind == "carried" and (one.body, one.end) == (other.body, other.end):
            if former.arm < latter.arm:
                yield {
                    "constraint_type": "coordination",
                    "eef_subtask_constraint_tuple": (former, latter),
                    "coordination_scheme": "transform" if one.reference else "replay",
                    "coordination_synchronize_start": True,
                }
        elif all(_precedes(take.at(former), take.at(latter)) for take in takes):
            before.add((former, latter))
    for former, latter in sorted(before):
        implied = any(
            (a.arm, b.arm) == (former.arm, latter.arm) and a >= former and b <= latter
            for a, b in before - {(former, latter)}
        )
        if not implied and first.at(latter).kind != "carried":
            yield {
                "constraint_type": "sequential",
                "eef_subtask_constraint_tuple": (former, latter),
            }


def _precedes(former: FoundSkill, latter: FoundSkill) -> bool:
    if former.body == latter.body and (former.kind, latter.kind) in (
        ("offered", "grasped"),
        ("grasped", "released"),
        ("released", "placed"),
        ("released", "kept"),
    ):
        return former.work[0] <= latter.work[0]
    return former.end <= latter.start
