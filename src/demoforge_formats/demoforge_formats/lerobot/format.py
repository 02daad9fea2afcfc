"""Registers LeRobot's folders."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions

if TYPE_CHECKING:
    from demoforge_formats.exports.base import Exporter


class LeRobotFormat(Format):
    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        if not os.path.lexists(path / "meta" / "info.json"):
            return None
        from demoforge_formats.lerobot.reader import LeRobotFolder

        return LeRobotFolder(path)

    def exporter(self) -> "type[Exporter]":
        from demoforge_formats.lerobot.v3_writer import LeRobotV3Exporter

        return LeRobotV3Exporter


class LeRobotV2Format(LeRobotFormat):
    def exporter(self) -> "type[Exporter]":
        from demoforge_formats.lerobot.v2_writer import LeRobotV2Exporter

        return LeRobotV2Exporter
