"""Registers the Gymnasium environments. Nothing heavy is loaded until one is made."""

import gymnasium

from demoforge_core.config.installed_files import built_in_configs

_ENTRY_POINT = "demoforge_learn.env.gym:TaskEnv"


def register_environments() -> None:
    gymnasium.register("demoforge/task-v0", _ENTRY_POINT)
    for name in built_in_configs("task"):
        gymnasium.register(f"demoforge/{name}-v0", _ENTRY_POINT, kwargs={"task": name})
