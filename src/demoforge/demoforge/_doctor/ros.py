"""ROS 2, and demoforge's own launch files."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from demoforge._doctor.finding import Finding
from demoforge._doctor.probe import ProbeError, probe
from demoforge_core.config.installed_files import share_folder
from demoforge_core.errors import DemoforgeError

_GET_ROS = "Install the `ros` extra (`pip install 'demoforge[ros]'`), or source ROS 2 Jazzy."
_LOAD = """
import rclpy, diagnostic_msgs.msg, geometry_msgs.msg, sensor_msgs.msg, std_srvs.srv
print(rclpy.get_rmw_implementation_identifier())
"""
_MAX_DOMAIN = 232


def check() -> Iterator[Finding]:
    yield _rclpy()
    if ros2 := shutil.which("ros2"):
        yield Finding("ros2 CLI", "ok", ros2)
    else:
        detail = "not found; demoforge's own runner reads the launch files"
        yield Finding("ros2 CLI", "absent", detail, "Install ROS 2 Jazzy and source it.")
    if (distribution := os.environ.get("ROS_DISTRO") or "jazzy") != "jazzy":
        fix = "demoforge is made for Jazzy: `source /opt/ros/jazzy/setup.bash`."
        yield Finding("ROS_DISTRO", "warning", distribution, fix)
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if domain.isascii() and domain.isdecimal() and float(domain) <= _MAX_DOMAIN:
        yield Finding("ROS_DOMAIN_ID", "ok", domain)
    else:
        yield Finding("ROS_DOMAIN_ID", "issue", domain, f"Set it to 0 to {_MAX_DOMAIN}.")
    try:
        yield Finding("Launch files and configs", "ok", str(share_folder()))
    except DemoforgeError as error:
        yield Finding("Launch files and configs", "issue", "not found", str(error))


def _rclpy() -> Finding:
    if not find_spec("rclpy"):
        detail = "not found; everything but live recording works without it"
        return Finding("rclpy", "absent", detail, _GET_ROS, gates=True)
    try:
        return Finding("rclpy", "ok", f"loads, with {probe('-c', _LOAD)}")
    except ProbeError as error:
        fix = f"{_GET_ROS} Do not mix the two, and unset RMW_IMPLEMENTATION if it is set."
        return Finding("rclpy", "issue", f"does not load: {error}", fix)
