"""The ways to tell a gripper's driver where to go."""

from typing import Any, Protocol

from rclpy.action import ActionClient
from std_msgs.msg import Float32

from demoforge_control.follower.config import GripperLink
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_ros.node.base import RigNode


class GripperDriver(Protocol):
    def fault(self) -> Refusal | None: ...

    def send(self, position: float) -> None:
        """Command a position, in the driver's units."""


class TopicGripper:
    def __init__(self, node: RigNode, link: GripperLink) -> None:
        self._name = link.name
        self._publisher = node.create_publisher(Float32, link.name, 10)

    def fault(self) -> Refusal | None:
        if self._publisher.get_subscription_count():
            return None
        unheard = f"nothing subscribes to {self._name}; start its driver"
        return Refusal(RefusalCode.NO_GRIPPER, unheard)

    def send(self, position: float) -> None:
        self._publisher.publish(Float32(data=position))


class ActionGripper:
    """Sends action goals. A new goal replaces the one before, so no result is awaited."""

    def __init__(self, node: RigNode, link: GripperLink) -> None:
        self._link, self._client = link, None
        self._parallel = link.type == "parallel_gripper_command"
        try:
            from control_msgs import action

            self._kind = action.ParallelGripperCommand if self._parallel else action.GripperCommand
        except (ImportError, AttributeError):
            return
        self._client = ActionClient(node, self._kind, link.name)

    def fault(self) -> Refusal | None:
        if not self._client:
            return Refusal(
                RefusalCode.NO_GRIPPER,
                "its action needs control_msgs. Install ros-jazzy-control-msgs and "
                "source ROS, or use another follower, such as ur_no_gripper or ur_float32",
            )
        if not self._client.server_is_ready():
            return Refusal(
                RefusalCode.NO_GRIPPER, f"nothing serves {self._link.name} as {self._kind.__name__}"
            )
        return None

    def send(self, position: float) -> None:
        if not self._client:
            return
        goal: Any = self._kind.Goal()
        if self._parallel:
            goal.command.name, goal.command.position = [self._link.joint], [position]
            goal.command.effort = [self._link.max_effort] if self._link.max_effort else []
        else:
            goal.command.position, goal.command.max_effort = position, self._link.max_effort
        self._client.send_goal_async(goal)


def make_gripper(node: RigNode, link: GripperLink | None) -> GripperDriver | None:
    """Make the gripper's driver, unless there is no gripper or the arm's commands include it."""
    if link is None or link.type == "joint":
        return None
    return (TopicGripper if link.type == "float32" else ActionGripper)(node, link)
