"""Registers the Gymnasium environments as soon as Gymnasium is imported, and not before.

Every command imports this. wrapt's `when_imported` would do the same, but importing wrapt loads
asyncio and ssl, which made `demoforge --help` a third slower.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_ENTRY_POINT = "demoforge_learn.env.gym:TaskEnv"


def register_with_gymnasium() -> None:
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _GymnasiumWatcher())


def _register(gymnasium: ModuleType) -> None:
    from demoforge_core.config.installed_files import built_in_configs

    gymnasium.register("demoforge/task-v0", _ENTRY_POINT)
    for name in built_in_configs("task"):
        gymnasium.register(f"demoforge/{name}-v0", _ENTRY_POINT, kwargs={"task": name})


class _GymnasiumWatcher:
    """Lets the other finders find Gymnasium, and registers once its module has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _GymnasiumWatcher))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec and spec.loader:
            run_module = spec.loader.exec_module

            def run_and_register(module: ModuleType) -> None:
                run_module(module)
                _register(module)

            spec.loader.exec_module = run_and_register  # type: ignore[method-assign]
        return spec
