"""Refuses a launch that would share its namespace or its arm with a running rig.

The launch's other nodes wait until this one has admitted them, so a rig that is refused has
published nothing and called nothing.
"""

import os
import socket
import time
from datetime import datetime

from std_msgs.msg import String

from demoforge_control.follower.config import FollowerConfig
from demoforge_control.follower.rig_followers import FollowerRigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_ros import topics
from demoforge_ros.claims import ClaimedError, admit_launch, claim
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.polled import Polled
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Topic

# How long to look for rigs that hold no claim here: those started by hand, or on another machine.
_LOCAL_DISCOVERY_S, _NETWORK_DISCOVERY_S = 1.0, 3.0
_DESCRIPTION_S = 2.0
_POLL_S = 0.05
# A leader, a policy or a studio may be started beside a launch. These may not.
_OWN_NODES = {"sim_bridge", "arm_bridge", "eef_delta_controller", "teleop_controller", "recorder"}
_APART = "or give this one its own ROS_DOMAIN_ID"


class RigGuardConfig(FollowerRigConfig):
    follower_port: str = ""
    """The serial port of each follower that is driven over its servo bus."""


class RigGuard(RigNode):
    def __init__(self) -> None:
        super().__init__("rig_guard")
        config = Parameters(self, RigGuardConfig()).value
        followers = config.load_followers()
        _check_arguments(config, followers)
        self._outside = self._outside_topics(followers)
        description = _describe(config)
        self._claim(description)
        self._look_for_rigs()
        self.publisher(topics.RIG).publish(String(data=description))
        admit_launch()

    def health(self) -> Health:
        return Health(f"holding the namespace {self.get_namespace()}")

    def _outside_topics(self, followers: dict[str, FollowerConfig]) -> list[str]:
        """List what the rig publishes whatever its namespace is."""
        names = [name for follower in followers.values() for name in follower.published()]
        if not followers and self.get_parameter("use_sim_time").value:
            names.append(topics.CLOCK.name)
        return [self.resolve_topic_name(name) for name in names]

    def _claim(self, description: str) -> None:
        try:
            claim(f"the namespace {self.get_namespace()}", description)
        except ClaimedError as error:
            raise self._namespace_taken(error.holder) from None
        for topic in self._outside:
            try:
                claim(topic, description)
            except ClaimedError as error:
                raise _topic_taken(topic, error.holder) from None

    def _look_for_rigs(self) -> None:
        local = os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
        local = local and not os.getenv("ROS_STATIC_PEERS")
        deadline = time.monotonic() + (_LOCAL_DISCOVERY_S if local else _NETWORK_DISCOVERY_S)
        while True:
            if nodes := self._other_nodes():
                raise self._namespace_taken(self._rig_in(self.get_namespace(), nodes))
            for topic in self._outside:
                if self.count_publishers(topic):
                    raise _topic_taken(topic, self._publisher_of(topic))
            if time.monotonic() > deadline:
                return
            time.sleep(_POLL_S)

    def _other_nodes(self) -> list[str]:
        """Find another rig's nodes by their services, which DDS lists seconds before its nodes."""
        services = {name for name, _ in self.get_service_names_and_types()}
        found = [
            node
            for node in sorted(_OWN_NODES)
            if self.resolve_service_name(f"{node}/get_parameters") in services
        ]
        if self.count_publishers(self.resolve_topic_name(topics.RIG.name)):
            found.append(self.get_name())
        return found

    def _publisher_of(self, topic: str) -> str:
        # DDS tells of a publisher before it tells of its node.
        for _ in range(round(_DESCRIPTION_S / _POLL_S)):
            for publisher in self.get_publishers_info_by_topic(topic):
                if publisher.node_namespace.startswith("/"):
                    return self._rig_in(publisher.node_namespace, [publisher.node_name])
            time.sleep(_POLL_S)
        return "another program"

    def _rig_in(self, namespace: str, nodes: list[str]) -> str:
        """Describe a rig in its own words if it was launched, and otherwise by its nodes."""
        name = f"{namespace.rstrip('/')}/{topics.RIG.name}"
        descriptions = Polled(self, Topic(name, topics.RIG.type, topics.RIG.delivery))
        try:
            for _ in range(round(_DESCRIPTION_S / _POLL_S)):
                for _, data in descriptions.take():
                    return str(descriptions.parse(data).data)
                time.sleep(_POLL_S)
        finally:
            descriptions.close()
        return f"{', '.join(nodes)}, running in {namespace}"

    def _namespace_taken(self, holder: str) -> DemoforgeError:
        return DemoforgeError(
            f"another rig is using the namespace {self.get_namespace()}: {holder}. "
            f"End that one, add namespace:=NAME to this one, {_APART}."
        )


def _check_arguments(config: RigGuardConfig, followers: dict[str, FollowerConfig]) -> None:
    """Refuse a launch that would leave a real arm without its controller or its driver."""
    if len(followers) > 1 and not config.profile:
        raise DemoforgeError(
            f"{config.load_brief().robot.name} has several arms, so a profile must say what "
            "drives each. For two leaders, add profile:=so101_pair or profile:=gello_pair."
        )
    for arm, port in config.per_arm("follower_port", config.follower_port).items():
        follower = followers.get(arm)
        is_on_a_bus = follower and follower.commands == topics.DRIVER_COMMANDS.of(arm).name
        if is_on_a_bus and not port:
            raise DemoforgeError(
                f"the follower of {arm} is driven over its serial port, and none is named. Add "
                "follower_port:=/dev/serial/by-id/... `demoforge leader scan` finds the ports."
            )
        if port and not is_on_a_bus:
            raise DemoforgeError(
                f"follower_port names {port} for {arm}, whose follower has a driver of its own. "
                "Leave that port out, or name the follower so101."
            )


def _topic_taken(topic: str, holder: str) -> DemoforgeError:
    fix = "leave use_sim_time off" if topic == topics.CLOCK.name else "name another follower:="
    return DemoforgeError(
        f"another rig is publishing {topic}: {holder}. End that one, {fix}, {_APART}."
    )


def _describe(config: RigGuardConfig) -> str:
    brief = config.load_brief()
    kind = "a real" if config.follower else "a simulated"
    return (
        f"{kind} {brief.robot.name} doing {brief.name}, launched on {socket.gethostname()} "
        f"at {datetime.now():%H:%M} (process {os.getppid()})"
    )


def main() -> None:
    run(RigGuard, wait_for_guard=False)
