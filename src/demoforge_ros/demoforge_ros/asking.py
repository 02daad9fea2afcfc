"""One call to a running node, from a process that is not a node."""

import os
from collections.abc import Mapping
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool

from demoforge_core.errors import DemoforgeError

_PATIENCE_S = 10.0


def set_parameters(node: str, values: Mapping[str, str]) -> None:
    """All of them or none. The node makes of each text what it needs."""
    parameters = [Parameter(name, value=text).to_parameter_msg() for name, text in values.items()]
    request = SetParametersAtomically.Request(parameters=parameters)
    result = _ask(f"{node}/set_parameters_atomically", SetParametersAtomically, request).result
    if not result.successful:
        raise DemoforgeError(result.reason)


def set_bool(service: str, value: bool) -> str:
    reply = _ask(service, SetBool, SetBool.Request(data=value))
    if not reply.success:
        raise DemoforgeError(reply.message)
    return str(reply.message)


def _ask(service: str, kind: Any, request: Any) -> Any:
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"_demoforge_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)
    try:
        client = node.create_client(kind, service)
        if client.wait_for_service(_PATIENCE_S):
            future = client.call_async(request)
            rclpy.spin_until_future_complete(node, future, executor, _PATIENCE_S)
            if future.done():
                return future.result()
        raise DemoforgeError(f"{service} does not answer. Is the rig running, with a profile?")
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
