"""A small node that uses everything in the base, for the tests to run as a process."""

import time

from demoforge_core.config.base import Config
from demoforge_core.errors import DemoforgeError
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.node import spin
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters


class Settings(Config):
    operator: str = ""
    """Who is demonstrating."""
    notes: str = ""
    rate_hz: float = 30.0
    linger: bool = False
    """Whether closing lasts until it is hurried."""


class SampleNode(RigNode):
    def __init__(self):
        super().__init__("sample")
        self._settings = Parameters(self, Settings(), live=["operator", "rate_hz"])
        self._elbow = None
        self.subscribe(topics.COMMAND.of("arm"), self._on_command)
        self.serve("settings", lambda: self._settings.value.model_dump_json())
        self.serve_bool("quit", self._quit)
        print("settings", self._settings.value.model_dump_json(), flush=True)

    def health(self):
        if self._elbow is None:
            return Health.waiting("the controller", "arm/command")
        return Health("following", values={"elbow": self._elbow})

    def close(self, hurried):
        print(f"closing, with ROS up: {self.context.ok()}", flush=True)
        while self._settings.value.linger and not hurried():
            time.sleep(0.01)

    def _on_command(self, message):
        self._elbow = decode.joints(message, ["elbow"]).position[0]

    def _quit(self, really):
        if not really:
            raise DemoforgeError("not without a reason.")
        self.exit_status = 3
        return "quitting"


if __name__ == "__main__":
    spin.run(SampleNode)
