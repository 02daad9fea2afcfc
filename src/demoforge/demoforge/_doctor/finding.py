"""What a check of this machine comes to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from demoforge_core.errors import DemoforgeError


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "absent", "warning", "issue"]
    """What is `absent` is optional."""
    detail: str
    fix: str = ""
    gates: bool = False
    """Its absence is an issue for someone who asks about its component by name."""


@dataclass(frozen=True)
class Component:
    title: str
    check: Callable[[], Iterable[Finding]]

    def examine(self, by_name: bool) -> list[Finding]:
        try:
            found = list(self.check())
        except DemoforgeError as error:
            fix = "Mend that file, or drop the key with `demoforge config unset KEY`."
            return [Finding("Settings", "issue", str(error), fix)]
        return [
            replace(f, status="issue") if by_name and f.gates and f.status == "absent" else f
            for f in found
        ]
