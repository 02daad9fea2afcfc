"""Calls the rig's services when keys are pressed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from demoforge_core.config import Config
from demoforge_core.documents import StatusDocument
from demoforge_core.task import load_brief
from demoforge_leader.keys.actions import SET_PARAMETERS, Call, Reply, service_peers
from demoforge_leader.keys.console import Console
from demoforge_leader.keys.decoder import KeyDecoder
from demoforge_leader.keys.keymap import load_keymap
from demoforge_leader.keys.terminal import Terminal
from demoforge_ros import topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.spin import run

_POLL_S = 0.02
_PATIENCE_S = 10
_SERVICE_TYPES = {topics.STOP: SetBool, SET_PARAMETERS: SetParameters}


class TeleopKeysConfig(Config):
    task: str = "carrot_in_pot"
    """A built-in task or a path. Keys act on all the arms of its robot."""
    keymap: str = "keyboard"
    """A built-in keymap (keyboard or pedal) or a path."""
    real: bool = False
    """Whether the arm is a real one, which the key for a reset sends home."""


@dataclass(frozen=True)
class _Pending:
    call: Call
    future: Any
    deadline: float
    on_reply: Callable[[Reply], None]


class TeleopKeys(RigNode):
    def __init__(self) -> None:
        super().__init__("teleop_keys")
        config = Parameters(self, TeleopKeysConfig()).value
        arms = list(load_brief(config.task).robot.arms)
        keymap = load_keymap(config.keymap)
        self._peers = service_peers(arms)
        if config.real:
            keymap = keymap.for_a_real_arm()
            del self._peers[topics.RESET]
        self._callers = {
            service: self.create_client(_SERVICE_TYPES.get(service, Trigger), service)
            for service in self._peers
        }
        self._pending: list[_Pending] = []
        self._terminal = terminal = Terminal()
        self._decoder = KeyDecoder()
        self._console = Console(keymap, arms, self._send, terminal.write, lambda: terminal.columns)
        for arm in arms:
            hear = partial(self._console.hear, arm)
            self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, hear)
        self._greeted = False
        self.every(_POLL_S, self._tick)

    def health(self) -> Health:
        if obstacle := self._terminal.obstacle:
            return Health(f"{obstacle}, so no keys are read. The rig's services still work.")
        for service, client in self._callers.items():
            if not client.service_is_ready():
                return Health.waiting(self._peers[service], service)
        return Health("reading keys")

    def close(self, hurried: Callable[[], bool]) -> None:
        self._terminal.close()

    def _tick(self) -> None:
        keys = self._decoder.feed(self._terminal.read())
        if not self._greeted and not self._terminal.obstacle:
            self._greeted = True
            self._console.show_help()
        now = time.monotonic()
        self._console.press(keys, now)
        for pending in [p for p in self._pending if p.future.done() or now > p.deadline]:
            self._pending.remove(pending)
            pending.on_reply(self._outcome(pending))

    def _send(self, call: Call, on_reply: Callable[[Reply], None]) -> None:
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
        if isinstance(call.value, tuple):
            result = response.results[0]
            return Reply(result.successful, result.reason or f'set to "{call.value[1]}"')
        return Reply(response.success, response.message)

    def _unanswered(self, call: Call, problem: str) -> Reply:
        service = self.resolve_service_name(call.service)
        return Reply(False, f"{self._peers[call.service]} {problem} ({service})", answered=False)


def _request(call: Call) -> Any:
    if isinstance(call.value, tuple):
        name, text = call.value
        return SetParameters.Request(parameters=[Parameter(name, value=text).to_parameter_msg()])
    return Trigger.Request() if call.value is None else SetBool.Request(data=call.value)


def main() -> None:
    run(TeleopKeys)
