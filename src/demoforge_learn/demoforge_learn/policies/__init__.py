"""The kinds of policy, and telling which one a name or a folder is."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.plugins import find_plugin, names_plugin
from demoforge_learn.baseline.policy import BaselinePolicy
from demoforge_learn.policies.base import Policy, PolicyCandidate
from demoforge_learn.policies.function import open_function
from demoforge_learn.policies.lerobot import find_lerobot_folder, open_lerobot
from demoforge_learn.training.checkpoint import DESCRIPTION, Checkpoint, require_torch


def open_policy(text: str, python: str | None = None) -> PolicyCandidate:
    """Open a policy by its folder or its name.

    Args:
        python: The interpreter that has LeRobot, if this one does not.
    """
    path = expand_home(text)
    try:
        folder = path.parent if path.is_file() else path
        is_ours = (folder / DESCRIPTION).exists()
    except OSError as error:
        raise DemoforgeError(f"{text}: {error.strerror}.") from None
    if is_ours:
        return _open_trained(folder)
    if found := find_lerobot_folder(folder):
        return open_lerobot(found, python)
    if names_plugin("policy", text):
        return open_function(text, find_plugin("policy", text))
    raise DemoforgeError(
        f"{text} is not a policy. Give a folder from `demoforge train` or `lerobot-train`, "
        "or module:callable or file.py:callable."
    )


def _open_trained(folder: Path) -> PolicyCandidate:
    checkpoint = Checkpoint.load(folder)
    load: Callable[[], Policy] = partial(BaselinePolicy, checkpoint)
    if checkpoint.description.recipe.observes == "images":
        require_torch("a policy that sees")
        from demoforge_learn.vision.policy import ImagePolicy

        load = partial(ImagePolicy, checkpoint)
    try:
        load()
    except DemoforgeError as error:
        raise DemoforgeError(f"{folder}: {error}") from None
    said = checkpoint.description
    task = said.task if said.task_is_built_in else ""
    name = folder.resolve().name
    return PolicyCandidate(
        name,
        load,
        said.interface,
        task,
        said.layout_seeds,
        robot=said.robot,
        longest_take_s=said.longest_take_s,
        subtasks=said.subtasks,
        knowledge=said.knowledge,
    )
