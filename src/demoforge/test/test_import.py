import ast
import inspect
import os
import subprocess
import sys

import pytest

import demoforge

WITHOUT = """
import sys

sys.modules.update(dict.fromkeys(["rclpy", "torch", "viser", "distributed", "OpenGL", "glfw"]))
import demoforge, gymnasium

gymnasium.make("demoforge/stack-v0").reset(seed=0)
print(*(name for name in vars(demoforge) if name[0] != "_" and name not in demoforge.__all__))
"""


def test_it_needs_no_extra_and_no_gl_and_shows_no_other_name():
    environment = {key: value for key, value in os.environ.items() if key != "MUJOCO_GL"}
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT], env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout.split()) == (0, []), result.stderr


def printed_by(program):
    result = subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode().split()


@pytest.mark.parametrize("names", ["demoforge, gymnasium", "gymnasium, demoforge"])
def test_the_environments_are_registered_whichever_is_imported_first(names):
    program = f"import {names}; print(gymnasium.spec('demoforge/stack-v0').kwargs['task'])"
    assert printed_by(program) == ["stack"]


def test_the_command_starts_without_the_heavy_libraries():
    loaded = printed_by("import sys, demoforge._cli.main; print(*sys.modules)")
    heavy = {"numpy", "pydantic", "gymnasium", "mujoco", "h5py", "rich.progress", "asyncio"}
    assert heavy & set(loaded) == set()


def test_type_checkers_see_every_name_where_it_is_loaded_from():
    nodes = ast.walk(ast.parse(inspect.getsource(demoforge)))
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
    typed = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert typed == demoforge._HOMES
    assert set(typed) <= set(dir(demoforge))
