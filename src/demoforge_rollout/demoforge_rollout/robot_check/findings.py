"""What a check says about a robot."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "error"]
Topic = Literal["frames", "home", "reach", "servo", "grasp"]


@dataclass(frozen=True)
class RobotFinding:
    topic: Topic
    level: Level
    text: str


def has_error(findings: list[RobotFinding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def all_pass(findings: list[RobotFinding]) -> bool:
    return all(finding.level == "ok" for finding in findings)
