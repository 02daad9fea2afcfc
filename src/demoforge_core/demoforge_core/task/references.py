"""Checks that every name in a task is that of something that the task has."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from demoforge_core.errors import UnknownNameError
from demoforge_core.task.layouts import supports_first
from demoforge_core.task.names import NAMING_KEYS, OBJECT_FIELDS, configs_in, texts_of
from demoforge_core.task.objects import owner_of
from demoforge_core.task.variables import fill_text, unfilled, variables_in

if TYPE_CHECKING:
    from demoforge_core.task.description import TaskDescription


def check_references(task: "TaskDescription") -> None:
    """Raise ValueError, with the key, for the first name that is wrong for some variables."""
    for key, name in _arms(task):
        _check(key, "arm", name, task.robot.arms)
    uses = list(_uses(task))
    for key, texts in uses:
        for field in texts.keys() & {*OBJECT_FIELDS, "other", "joint"}:
            _check_variables(task, f"{key}.{field}", texts[field])
    for values in task.choices():
        for key, texts in uses:
            _check_use(task, key, {field: fill_text(text, values) for field, text in texts.items()})
        for layout in task.layouts:
            _check_layout(task, layout, values)


def named_objects(task: "TaskDescription") -> set[str]:
    """Collect the names of the objects and parts that the task uses, whatever its variables."""
    fields = {*OBJECT_FIELDS, "other"}
    names = {texts[field] for _, texts in _uses(task) for field in texts.keys() & fields}
    return {fill_text(name, values) for name in names for values in task.choices()}


def surfaces(task: "TaskDescription") -> list[str]:
    """List the names of what is there besides objects and arms."""
    return ["floor", "table"] if task.table else ["floor"]


def _uses(task: "TaskDescription") -> Iterator[tuple[str, dict[str, str]]]:
    for top in NAMING_KEYS:
        for key, config in configs_in(getattr(task, top), top):
            yield key, texts_of(config)


def _arms(task: "TaskDescription") -> Iterator[tuple[str, str]]:
    yield from (("operator", arm) for arm in task.operator)
    yield from (("subtasks", arm) for arm in task.subtasks)
    for number, constraint in enumerate(task.constraints):
        yield from ((f"constraints[{number}]", place.arm) for place in constraint.places)
    yield from ((f"{key}.arm", texts["arm"]) for key, texts in _uses(task) if "arm" in texts)


def _check_use(task: "TaskDescription", key: str, texts: dict[str, str]) -> None:
    for field, name in texts.items():
        if field in OBJECT_FIELDS and (name or field != "object_ref"):
            _check_object(task, f"{key}.{field}", name)
        elif field == "other":
            _check_object(task, f"{key}.other", name, [*task.robot.arms, *surfaces(task)])
    if "joint" in texts and "object" in texts:
        _check_joint(task, f"{key}.joint", owner_of(texts["object"]), texts["joint"])


def _check_layout(task: "TaskDescription", layout: str, values: dict[str, str]) -> None:
    key, given = f"layouts.{layout}", task.layouts[layout]
    for name in given:
        _check_variables(task, key, name)
        if owner_of(filled := fill_text(name, values)) != filled:
            raise ValueError(f"{key}: {filled} is a part. Place its object, and set `joints`.")
        _check(key, "object", filled, task.objects)
    placements = (task.filled(values) if values else task).layouts[layout]
    if missing := [n for n, o in task.objects.items() if n not in placements and o.body is None]:
        raise ValueError(f"{key} does not place {', '.join(missing)}.")
    for name, placement in placements.items():
        if placement.centre is None and not placement.support and task.objects[name].body is None:
            raise ValueError(f"{key}.{name}.centre: is missing.")
        for joint in placement.joints:
            _check_joint(task, f"{key}.{name}.joints", name, joint)
        if placement.support and task.is_fixed(name) and not task.is_fixed(placement.support):
            raise ValueError(f"{key}.{name}: it is fixed, so {placement.support} must be too.")
    try:
        supports_first(placements)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _check_variables(task: "TaskDescription", key: str, text: str) -> None:
    for name in variables_in(text):
        if name not in task.variables:
            raise ValueError(f"{key}: {unfilled(name, task)}")


def _check_object(task: "TaskDescription", key: str, name: str, others: Iterable[str] = ()) -> None:
    owner = owner_of(name)
    if owner == name or owner not in task.objects:
        _check(key, "object", name, [*task.objects, *others])
    else:
        outline = task.objects[owner].outline
        bodies = filter(None, (outline.root, *outline.bodies))
        _check(key, "part", name, [f"{owner}/{body}" for body in bodies])


def _check_joint(task: "TaskDescription", key: str, name: str, joint: str) -> None:
    if joint not in (joints := task.objects[name].outline.joints):
        raise ValueError(f"{key}: {name} has {UnknownNameError('joint', joint, joints)}")


def _check(key: str, kind: str, name: str, known: Iterable[str]) -> None:
    if name not in (known := list(known)):
        raise ValueError(f"{key}: {UnknownNameError(kind, name, known)}")
