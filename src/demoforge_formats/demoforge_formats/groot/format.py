"""Registers GR00T's folders. LeRobot's reader reads them."""

from typing import TYPE_CHECKING

from demoforge_formats.lerobot.format import LeRobotFormat

if TYPE_CHECKING:
    from demoforge_formats.exports.base import Exporter


class GrootFormat(LeRobotFormat):
    def exporter(self) -> "type[Exporter]":
        from demoforge_formats.groot.writer import GrootExporter

        return GrootExporter
