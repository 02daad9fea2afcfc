"""Checks that the studio's optional libraries are installed."""

import importlib.util

from demoforge_core.errors import DemoforgeError


def check_extra() -> None:
    for name in ("viser", "mjviser", "cryptography"):
        if importlib.util.find_spec(name) is None:
            raise DemoforgeError(f"the studio needs {name}: pip install 'demoforge[studio]'")
