"""A job for workers that goes wrong. It imports little, so that they start quickly."""

import os
import signal
from dataclasses import dataclass

from demoforge_core.errors import UnknownNameError


@dataclass(frozen=True)
class Mishap:
    """A job whose third piece is refused, or kills its worker."""

    kills: bool

    def prepare(self):
        return self.piece

    def piece(self, number):
        if number == 2 and self.kills:
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 2:
            raise UnknownNameError("cube", "blue", ["red"])
        return number
