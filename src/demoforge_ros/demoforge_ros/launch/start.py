"""Chooses between `ros2 launch` and the built-in runner."""

import importlib.util
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from demoforge_core.config.installed_files import install_prefixes
from demoforge_core.errors import DemoforgeError
from demoforge_ros.launch.file import UnsupportedError, find_launch_file
from demoforge_ros.launch.plan import LaunchPlan, PlannedNode
from demoforge_ros.launch.supervisor import Command, Supervisor

_DEFAULT_ENVIRONMENT = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{severity}: {message}",
    "PYTHONUNBUFFERED": "1",
}


def launch(name: str, arguments: Sequence[str] = ()) -> int:
    """Run a launch file, built in or a path, with arguments such as "seed:=3", to its end.

    Returns 1 if a node failed, and otherwise 0, also after Ctrl-C. Bad input is refused before
    anything starts. It handles signals meanwhile, so call it from the main thread.
    """
    path = find_launch_file(name)
    ros2 = shutil.which("ros2")
    # ROS takes an empty value for none, and would then search the whole subnet.
    unset = {key: value for key, value in _DEFAULT_ENVIRONMENT.items() if not os.getenv(key)}
    supervisor = Supervisor(os.environ | unset)
    try:
        plan = LaunchPlan(path, arguments)
    except UnsupportedError:
        if ros2 is None:
            raise
        return supervisor.run([_ros2_command(ros2, path, arguments)])
    if ros2 is None and importlib.util.find_spec("rclpy") is None:
        raise DemoforgeError(
            "launching needs ROS 2, and rclpy is missing. Install the `ros` extra "
            "(pip install 'demoforge[ros]'), or source a ROS 2 Jazzy installation."
        )
    executables = [_find_executable(node) for node in plan.nodes]
    # `ros2 launch` looks only in lib/<package>/, so it cannot start a wheel's nodes.
    if ros2 and not any(executable.parent.name == "bin" for executable in executables):
        given = (f"{key}:={value}" for key, value in plan.given.items())
        return supervisor.run([_ros2_command(ros2, path, given)])
    with tempfile.TemporaryDirectory(prefix="demoforge-launch-") as folder:
        commands = [
            _node_command(node, executables[i], Path(folder, f"{i}.yaml"))
            for i, node in enumerate(plan.nodes)
        ]
        return supervisor.run(commands)


def describe_arguments(name: str) -> str:
    """List every argument with its default and description, ready to print."""
    lines = []
    for argument in LaunchPlan(find_launch_file(name)).arguments.values():
        choices = f" One of: {', '.join(argument.choices)}." if argument.choices else ""
        lines += [f"{argument.name}:={argument.default}", f"    {argument.description}{choices}"]
    return "\n".join(lines) or "No arguments."


def _ros2_command(ros2: str, path: Path, arguments: Iterable[str]) -> Command:
    # Otherwise it would not pass SIGINT on, trusting the terminal to have sent it to every node.
    words = [ros2, "launch", "--noninteractive", str(path.absolute()), *arguments]
    return Command("ros2 launch", words, sigterm_timeout_s=math.inf, is_launcher=True)


def _find_executable(node: PlannedNode) -> Path:
    for prefix in install_prefixes():
        if (prefix / "share/ament_index/resource_index/packages" / node.package).is_file():
            for folder in (prefix / "lib" / node.package, prefix / "bin"):
                if found := shutil.which(folder / node.executable):
                    return Path(found)
    raise DemoforgeError(
        f"no executable {node.executable!r} is installed for the package {node.package!r}. "
        "In a checkout: make setup && source install/setup.bash"
    )


class _QuotingDumper(yaml.SafeDumper):
    """Writes YAML with its strings quoted.

    ROS reads a bare `y`, `008` or `1e3` as a boolean or a number, though PyYAML does not.
    """


_QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


def _node_command(node: PlannedNode, executable: Path, parameter_file: Path) -> Command:
    words = [str(executable), "--ros-args", "-r", f"__ns:={node.namespace}"]
    if node.parameters:
        content = {"/**": {"ros__parameters": node.parameters}}
        parameter_file.write_text(yaml.dump(content, Dumper=_QuotingDumper))
        words += ["--params-file", str(parameter_file)]
    return Command(
        node.executable, words, node.sigterm_timeout_s, node.sigkill_timeout_s, node.environment
    )
