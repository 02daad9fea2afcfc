"""Calls the rig's services without waiting for them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from demoforge_leader.keyboard.actions import SET_PARAMETERS, Reply, ServiceCall
from demoforge_ros import topics
from demoforge_ros.node.base import Health, RigNode

_PATIENCE_S = 10
_SERVICE_TYPES = {topics.STOP: SetBool, topics.SAVE_PROFILE: SetBool} | dict.fromkeys(
    (SET_PARAMETERS, topics.TUNE_PROFILE), SetParametersAtomically
)


@dataclass(frozen=True)
class _Pending:
    call: ServiceCall
    future: Any
    deadline: float
    on_reply: Callable[[Reply], None]


class ServiceCaller:
    """A client of several services, which hands each reply to a callback.

    `peers` names the node behind each service. Call `poll` often.
    """

    def __init__(self, node: RigNode, peers: Mapping[str, str]) -> None:
        self._node, self._peers = node, peers
        self._callers = {
            service: node.create_client(_SERVICE_TYPES.get(service, Trigger), service)
            for service in peers
        }
        self._pending: list[_Pending] = []

    def awaited(self) -> Health | None:
        """Name the first peer that is missing, if any is."""
        for service, client in self._callers.items():
            if not client.service_is_ready():
                return Health.waiting(self._peers[service], service)
        return None

    def poll(self) -> None:
        """Hand over the replies that have come, and give up on those that are overdue."""
        now = time.monotonic()
        for pending in [p for p in self._pending if p.future.done() or now > p.deadline]:
            self._pending.remove(pending)
            pending.on_reply(self._outcome(pending))

    def send(self, call: ServiceCall, on_reply: Callable[[Reply], None]) -> None:
        client = self._callers[call.service]
        if client.service_is_ready():
            future = client.call_async(_request(call))
            self._pending.append(_Pending(call, future, time.monotonic() + _PATIENCE_S, on_reply))
        else:
            on_reply(self._unanswered(call, "is not running"))

    def _outcome(self, pending: _Pending) -> Reply:
        call = pending.call
        if not pending.future.done():
            self._callers[call.service].remove_pending_request(pending.future)
            return self._unanswered(call, f"did not answer within {_PATIENCE_S} s")
        response = pending.future.result()
        if isinstance(call.value, Mapping):
            values = ", ".join(f'"{value}"' for value in call.value.values())
            return Reply(response.result.successful, response.result.reason or f"set to {values}")
        return Reply(response.success, response.message)

    def _unanswered(self, call: ServiceCall, problem: str) -> Reply:
        service = self._node.resolve_service_name(call.service)
        return Reply(False, f"{self._peers[call.service]} {problem} ({service})", answered=False)


def _request(call: ServiceCall) -> Any:
    if isinstance(call.value, Mapping):
        parameters = [
            Parameter(n, value=value).to_parameter_msg() for n, value in call.value.items()
        ]
        return SetParametersAtomically.Request(parameters=parameters)
    return Trigger.Request() if call.value is None else SetBool.Request(data=call.value)
