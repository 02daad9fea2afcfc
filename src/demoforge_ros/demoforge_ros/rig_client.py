"""Calls to running nodes, from a process that is not a node."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool

from demoforge_core.errors import DemoforgeError
from demoforge_ros.topics import full_namespace

_PATIENCE_S = 10.0
_DISCOVERY_S = 3.0


class RigClient:
    """Reads and sets the parameters, and calls the services, of the rig in one namespace."""

    def __init__(self, namespace: str = "") -> None:
        namespace = full_namespace(namespace)
        if not os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE"):
            os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        self._context = context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node(
            f"_demoforge_{os.getpid()}", namespace=namespace, context=context
        )
        self._executor = SingleThreadedExecutor(context=context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.shutdown()

    def finds(self, node: str) -> bool:
        """Tell whether a node is running, after waiting for as long as discovery takes."""
        client = self._node.create_client(GetParameters, f"{node}/get_parameters")
        return bool(client.wait_for_service(_DISCOVERY_S))

    def get(self, node: str, names: Sequence[str]) -> dict[str, Any]:
        request = GetParameters.Request(names=list(names))
        values = self._ask(f"{node}/get_parameters", GetParameters, request).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=True))

    def set(self, node: str, values: Mapping[str, str]) -> None:
        """Set all of these parameters or none. The node converts each text to its type."""
        parameters = [Parameter(n, value=text).to_parameter_msg() for n, text in values.items()]
        request = SetParametersAtomically.Request(parameters=parameters)
        reply = self._ask(f"{node}/set_parameters_atomically", SetParametersAtomically, request)
        if not reply.result.successful:
            raise DemoforgeError(reply.result.reason)

    def set_bool(self, service: str, value: bool) -> str:
        reply = self._ask(service, SetBool, SetBool.Request(data=value))
        if not reply.success:
            raise DemoforgeError(reply.message)
        return str(reply.message)

    def _ask(self, service: str, kind: Any, request: Any) -> Any:
        client = self._node.create_client(kind, service)
        if client.wait_for_service(_PATIENCE_S):
            future = client.call_async(request)
            rclpy.spin_until_future_complete(self._node, future, self._executor, _PATIENCE_S)
            if future.done():
                return future.result()
        raise DemoforgeError(
            f"{self._node.resolve_service_name(service)} does not answer. Is the rig running, "
            "with a profile, and in that --namespace?"
        )
