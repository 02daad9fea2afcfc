"""Calls the rig's services when keys are pressed, and passes on the keys that move a hand."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from std_msgs.msg import String

from demoforge_core.config.rig import RigConfig
from demoforge_core.streams.documents import StatusDocument, TakeCheck, TakeEvent
from demoforge_leader.keyboard.actions import service_peers
from demoforge_leader.keyboard.console import KeyConsole
from demoforge_leader.keyboard.decoder import KeyDecoder
from demoforge_leader.keyboard.keymap import load_keymap
from demoforge_leader.keyboard.terminal import Terminal
from demoforge_leader.nodes.caller import ServiceCaller
from demoforge_ros import topics
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Delivery

_POLL_S = 0.02


class TeleopKeysConfig(RigConfig):
    keymap: str = "keyboard"
    """A built-in keymap (keyboard or pedal) or a path. Keys act on all the robot's arms."""
    real: bool = False
    """Whether the arm is a real one, which the key for a reset sends home."""


class TeleopKeys(RigNode):
    def __init__(self) -> None:
        super().__init__("teleop_keys")
        config = Parameters(self, TeleopKeysConfig()).value
        arms = list(config.load_brief().robot.arms)
        keymap, peers = load_keymap(config.keymap), service_peers(arms)
        if config.real:
            keymap = keymap.for_a_real_arm()
            del peers[topics.RESET]
        if not config.profile:
            keymap = keymap.without_hands()
        self._caller = ServiceCaller(self, peers)
        self._terminal = terminal = Terminal()
        self._decoder = KeyDecoder()
        moves = self.publisher(topics.INPUT_KEYS)
        self._console = KeyConsole(
            keymap,
            arms,
            self._caller.send,
            terminal.write,
            lambda: terminal.columns,
            lambda action: moves.publish(String(data=action)),
        )
        for arm in arms:
            on_status = partial(self._console.on_status, arm)
            self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, on_status)
        # As streams, so that what these topics keep of earlier takes is not told as news.
        events, checks = (
            replace(topic, delivery=Delivery.STREAM)
            for topic in (topics.TAKE_EVENTS, topics.TAKE_CHECKS)
        )
        self.subscribe_document(events, TakeEvent, self._console.on_take_event)
        self.subscribe_document(checks, TakeCheck, self._console.on_take_check)
        self._greeted = False
        self.every(_POLL_S, self._tick)

    def health(self) -> Health:
        if obstacle := self._terminal.obstacle:
            return Health(f"{obstacle}, so no keys are read. The rig's services still work.")
        return self._caller.awaited() or Health("reading keys")

    def close(self, hurried: Callable[[], bool]) -> None:
        self._terminal.close()

    def _tick(self) -> None:
        keys = self._decoder.feed(self._terminal.read())
        if not self._greeted and not self._terminal.obstacle:
            self._greeted = True
            self._console.show_help()
        self._caller.poll()
        self._console.press(keys, time.monotonic())


def main() -> None:
    run(TeleopKeys)
