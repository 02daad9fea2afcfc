"""Drafts a task from a dataset's simulated takes."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.task import TaskDescription
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import Take
from demoforge_robot.model.confinement import refuse_outside_files
from demoforge_sim.drafting import RECORDED_LAYOUT
from demoforge_sim.drafting.layout import draft_layout
from demoforge_sim.drafting.outcome import Outcome, landed_row
from demoforge_sim.drafting.rule import count_holding, propose_rule
from demoforge_sim.drafting.stored_models import StoredModels
from demoforge_sim.drafting.symmetry import measure_symmetry
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene, build_scene
from demoforge_sim.synthetic.labelled_scene import has_foreign_scene, scene_key

LAYOUT = "demonstrated"
MAX_RULE_TAKES = 50
"""A rule is proposed from no more than these, since each may have its own scene to compile."""

_TRIAL_DRAWS = 3
_CROWDED = {"min_gap": 0, "base_clearance": 0}


@dataclass
class Draft:
    content: dict[str, Any]
    """As in a task's file, with a `Path` for each of the `files` that it names."""
    files: dict[str, bytes]
    takes: list[str]
    warnings: list[str]
    notes: dict[str, list[str]] = field(default_factory=dict)
    """Comments to stand above some of its keys."""
    success: list[str] = field(default_factory=list)
    rule_proposed: bool = False


def make_draft(dataset: DatasetReader, names: Sequence[str]) -> Draft:
    """Draft a task with the first take's scene, and a layout that covers every take's start."""
    takes, warnings = _alike_takes(dataset, names)
    first = takes[0]
    assert first.sim
    files = dataset.assets.read_all(first.sim.scene.assets)
    simulation = _simulation(first, dataset, files)
    stored = StoredModels(simulation.template, simulation.scene)
    draft = Draft(stored.content, stored.files, [take.meta.take_name for take in takes], warnings)
    simulation.data.qpos = first.sim.state.qpos[landed_row(first.sim.state)]
    mujoco.mj_forward(simulation.model, simulation.data)
    layouts = {LAYOUT: draft_layout(simulation, takes)}
    draft.notes["layouts"] = [f"{LAYOUT} covers where the takes began. Widen it for more variety."]
    if first.sim.scene.layout == RECORDED_LAYOUT and first.meta.source == "imported":
        draft.content["layouts"] = layouts
        _add_symmetries(draft, simulation)
        _choose_cameras(draft, first)
        _propose_success(draft, simulation.template, takes, dataset, files)
    else:
        draft.content["layouts"] = layouts | draft.content["layouts"] | layouts
    _try_out(draft)
    return draft


def _alike_takes(dataset: DatasetReader, names: Sequence[str]) -> tuple[list[Take], list[str]]:
    """Read the simulated takes that have the first one's task, robot and objects."""
    takes: list[Take] = []
    left_out: dict[str, list[str]] = {}
    for name in names:
        try:
            take = dataset.read(name)
        except DemoforgeError as error:
            left_out.setdefault(str(error), []).append(name)
            continue
        if not take.sim or has_foreign_scene(take):
            left_out.setdefault("there is no scene that a task can use.", []).append(name)
        elif takes and _kind(take) != _kind(takes[0]):
            problem = "the task, robot or objects differ from the first take's. See --take."
            left_out.setdefault(problem, []).append(name)
        else:
            takes.append(take)
    if not takes:
        raise DemoforgeError(
            f"{dataset.path} has no usable take with a simulated scene. Import a robosuite, "
            "robomimic, MimicGen or LIBERO file with --assets, so that its meshes are found."
        )
    return takes, [
        f"{len(left)} take(s) from {left[0]} on are left out: {why}"
        for why, left in left_out.items()
    ]


def _kind(take: Take) -> object:
    assert take.sim
    return take.meta.task, take.sim.scene.task["instruction"], take.meta.robot, set(take.objects)


def _simulation(take: Take, dataset: DatasetReader, known: dict[str, bytes]) -> Simulation:
    """Build a take's scene. Files are named after their hashes, so `known` ones are not read."""
    assert take.sim
    document, name = take.sim.scene, take.meta.take_name
    refuse_outside_files(document.xml, document.assets)
    task = parse(TaskDescription, document.task, f"{name}'s task")
    unknown = {file: asset for file, asset in document.assets.items() if file not in known}
    return Simulation(task, Scene(document.xml, known | dataset.assets.read_all(unknown)))


def _add_symmetries(draft: Draft, simulation: Simulation) -> None:
    index = simulation.objects
    for name, described in draft.content["objects"].items():
        body = index.body[name]
        stands = abs(simulation.data.xmat[body, -1]) > 0.95
        if stands and not simulation.template.is_fixed(name):
            order = measure_symmetry(simulation.model, simulation.data, body, index.geoms(name))
            if order > 1:
                described["symmetry"] = order
                draft.notes["objects"] = ["`symmetry` is judged from an object's outline alone."]


def _choose_cameras(draft: Draft, take: Take) -> None:
    """Keep the first camera, those on arms and those that were recorded. Each costs a video."""
    cameras = draft.content.get("cameras", {})
    recorded = {name.removesuffix("_image").removesuffix("_rgb") for name in take.cameras}
    used = {*list(cameras)[:1], *recorded, *(name for name in cameras if "arm" in cameras[name])}
    draft.content["cameras"] = {name: each for name, each in cameras.items() if name in used}
    if others := [f"  {name}: {each}" for name, each in cameras.items() if name not in used]:
        draft.notes["cameras"] = ["The scene had these too:", *(o.replace("'", "") for o in others)]


def _propose_success(
    draft: Draft,
    task: TaskDescription,
    takes: Sequence[Take],
    dataset: DatasetReader,
    files: dict[str, bytes],
) -> None:
    rows = np.linspace(0, len(takes) - 1, min(len(takes), MAX_RULE_TAKES)).round().astype(int)
    outcomes, key = [], ""
    for take in (takes[row] for row in rows):
        assert take.sim
        if key != scene_key(take.sim):
            key, simulation = scene_key(take.sim), _simulation(take, dataset, files)
        outcomes.append(Outcome.of(take, simulation))
    rule = draft.content["success"] = propose_rule(task, outcomes)
    ends = count_holding(rule, [each.end for each in outcomes])
    starts = count_holding(rule, [each.start for each in outcomes])
    found = f"Of {len(outcomes)} take(s), it holds at the end of {ends} and the start of {starts}."
    draft.rule_proposed = True
    draft.notes["success"] = ["CHECK THIS RULE. It is proposed from how the takes end.", found]
    if starts:
        draft.warnings.append(f"No rule was found that tells the ends from the starts. {found}")


def _try_out(draft: Draft) -> None:
    """Build the draft and draw its layout, without the usual gaps if those do not fit."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in draft.files.items():
            Path(folder, name).write_bytes(content)
        task = parse(TaskDescription, draft.content, "the draft", Path(folder))
        scene = build_scene(task)
    draft.success = [condition.label for condition in task.success]
    if _layout_problem(task, scene):
        draft.content["placement"] = draft.content.get("placement", {}) | _CROWDED
        crowded = task.model_copy(update={"placement": task.placement.model_copy(update=_CROWDED)})
        if problem := _layout_problem(crowded, scene):
            draft.warnings.append(f"Its layout needs editing: {problem}")
    order = list(TaskDescription.model_fields)
    late = ("subtasks", "constraints", "generation_policy", "operator")
    keys = sorted(draft.content, key=lambda key: (key in late, key != "name", order.index(key)))
    draft.content = {key: draft.content[key] for key in keys}


def _layout_problem(task: TaskDescription, scene: Scene) -> str:
    simulation = Simulation(task, scene)
    try:
        for attempt in range(_TRIAL_DRAWS):
            simulation.reset(LAYOUT, 0, attempt)
    except ConfigError as error:
        return str(error)
    return ""
