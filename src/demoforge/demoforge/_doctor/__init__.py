"""What `demoforge doctor` checks: a file for each component, and a table of them."""

from demoforge._doctor import disk, extras, gl, ports, ros, upstream
from demoforge._doctor.finding import Component

COMPONENTS = {
    "ros": Component("ROS 2", ros.check),
    "gl": Component("Rendering", gl.check),
    "serial": Component("Serial ports", ports.check),
    "extras": Component("Extras", extras.check),
    "disk": Component("Disk", disk.check),
    "teleop": Component("Teleoperation", upstream.check_teleop),
    "data": Component("Data & Recording", upstream.check_data),
}
