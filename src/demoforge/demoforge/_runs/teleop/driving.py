"""`teleop start`: a profile, an upstream teleop stack or an experiment."""

import re
from collections.abc import Sequence
from contextlib import suppress

from demoforge._doctor.catalog import Capability, capabilities, default_capability, package_prefix
from demoforge._runs.experiments import Experiment
from demoforge._runs.job import OWN_PATIENCE_S, BackgroundJob, is_experiment, own_command
from demoforge._runs.teleop.ros2 import local_discovery, require_ros2
from demoforge_core.config.installed_files import built_in_configs, expand_home
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.profile import Profile
from demoforge_ros.launch.file import UnsupportedError, find_launch_file
from demoforge_ros.launch.plan import LaunchPlan

_KIND = "teleop"
_STACKS = ("keyboard", "joy", "xr")
_STICKS = {"input:=gamepad", "input:=spacemouse"}
_LAUNCH_SUFFIX = ".launch.yaml"


def driving_job(words: Sequence[str], backend: str | None, device: str | None) -> BackgroundJob:
    """Make the job that drives a robot. The first word may name a profile or an experiment."""
    first = words[0] if words and words[0][:1] != "-" and ":=" not in words[0] else ""
    if backend is not None and is_experiment(first):
        raise DemoforgeError(f"--backend names an upstream stack, so it does not go with {first}.")
    if backend is not None or not first:
        return _stack(_choose(backend), words, device)
    if _is_profile(first):
        return _launch("teleop_sim", (f"profile:={first}", *words[1:]), device)
    if is_experiment(first) and not first.endswith(_LAUNCH_SUFFIX):
        return Experiment(first).job(_KIND, (*(("--device", device) if device else ()), *words[1:]))
    return _launch(first, words[1:], device)


def _is_profile(word: str) -> bool:
    """Say whether it is a built-in profile, or a file with a profile's sections and no script."""
    if not is_experiment(word) or word.endswith(_LAUNCH_SUFFIX):
        return word in built_in_configs("profile")
    try:
        keys = read_yaml(expand_home(word))
    except DemoforgeError:
        return False
    sections = Profile.model_fields.keys() - {"description"}
    return isinstance(keys, dict) and "script" not in keys and not sections.isdisjoint(keys)


def _launch(name: str, words: Sequence[str], device: str | None) -> BackgroundJob:
    path = find_launch_file(name)
    key = "port" if _STICKS.isdisjoint(words) else "device"
    arguments = (*words, *([f"{key}:={device}"] if device else ()))
    # A mistake is refused here, rather than in a log. `ros2 launch` may read what we cannot.
    with suppress(UnsupportedError):
        LaunchPlan(path, arguments)
    command = own_command("launch", name, *arguments)
    return BackgroundJob(path.name.partition(".")[0], _KIND, command, patience_s=OWN_PATIENCE_S)


def _choose(backend: str | None) -> Capability:
    known = capabilities("teleop")
    stacks = {name: known[name] for name in _STACKS}
    if backend is not None:
        return lookup("backend", backend, stacks)
    if preferred := default_capability("teleop"):
        return lookup("backend", preferred.name, stacks)
    installed = [stack for stack in stacks.values() if stack.locate()]
    if not installed:
        raise DemoforgeError(
            "No teleop capability is installed. Install it, or point demoforge at the renamed "
            "upstream with `demoforge config set catalog.teleop.<capability>.<field> [...]`. "
            "Or name a profile: demoforge teleop start teleop_sim"
        )
    return min(installed, key=_lacks_launch_file)


def _stack(stack: Capability, words: Sequence[str], device: str | None) -> BackgroundJob:
    found, tool = stack.require(), stack.tool
    if found.is_file() or not tool.packages:
        command = (str(found), *([device] if device else ()), *words)
        return BackgroundJob(stack.name, _KIND, command, found.name, environment=local_discovery())
    package = tool.packages[0]
    if _lacks_launch_file(stack):
        raise DemoforgeError(
            f"{package} has no launch file {tool.launch_file!r}. If it reads keys, it needs a "
            f"terminal: ros2 run {package} {package}. Otherwise name its file with "
            f"`demoforge config set catalog.teleop.{stack.name}.launch_file FILE`."
        )
    given = [f"device:={device}"] if device else []
    # teleop_twist_joy's own launch file goes by the joystick's number, which is 0 by default.
    if number := re.fullmatch(r"/dev/input/js([1-9]\d*)", device or ""):
        given.append(f"joy_dev:={number[1]}")
    ros2 = require_ros2()
    command = (ros2.program, "launch", package, tool.launch_file, *given, *words)
    return BackgroundJob(stack.name, _KIND, command, "ros", environment=ros2.environment)


def _lacks_launch_file(stack: Capability) -> bool:
    """Say whether a package has no launch file, like upstream's teleop_twist_keyboard."""
    tool = stack.tool
    if not (tool.packages and (prefix := package_prefix(tool.packages[0]))):
        return False
    share = prefix / "share" / tool.packages[0]
    names = {file.name for file in share.rglob("*")}
    return "package.xml" in names and tool.launch_file not in names
