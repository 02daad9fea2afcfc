"""The error that stops a live policy."""

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.refusal import Refusal, RefusalCode


class PolicyFaultError(DemoforgeError):
    """A live policy cannot drive. `refusal` is what the controller is told."""

    def __init__(self, code: RefusalCode, explanation: str) -> None:
        self.refusal = Refusal(code, explanation)
        super().__init__(str(self.refusal))
