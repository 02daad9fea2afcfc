"""The error with which the recorder refuses a request."""

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.refusal import Refusal, RefusalCode


class RequestRefusedError(DemoforgeError):
    """Its text is the service's reply, which `Refusal.from_text` reads."""

    def __init__(self, code: RefusalCode, explanation: str) -> None:
        self.refusal = Refusal(code, explanation)
        super().__init__(str(self.refusal))
