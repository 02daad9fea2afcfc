"""A user's own format, whose faults are reported by their file and line."""

from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_core.plugins import Plugin
from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions

_READING = ("take_names", "read", "write_videos", "annotation", "provenance", "issues", "warnings")
_WRITING = ("__init__", "add", "finish")


class UserFormat(Format):
    def __init__(self, plugin: Plugin) -> None:
        kind = plugin.load()
        if not (isinstance(kind, type) and issubclass(kind, Format)):
            raise DemoforgeError(
                f"{plugin.origin}: {plugin.attribute} must be a subclass of demoforge.Format."
            )
        with plugin.reporting_errors():
            self._format: Format = kind()
        self._plugin = plugin
        self.accepts = self._format.accepts

    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        with self._plugin.reporting_errors():
            source = self._format.open(path, options)
        if source is None:
            return None
        if not isinstance(source, TakeSource):
            raise self._wrong_result("open", "a demoforge.TakeSource")
        vars(source).update(self._reporting(source, _READING))
        source.format = getattr(source, "format", self._plugin.name)
        source.path = Path(getattr(source, "path", path))
        return source

    def exporter(self) -> Any:
        from demoforge_formats.exports.base import Exporter

        with self._plugin.reporting_errors():
            exporter = self._format.exporter()
        if exporter is None:
            return None
        if not issubclass(exporter if isinstance(exporter, type) else object, Exporter):
            raise self._wrong_result("exporter", "a subclass of demoforge.Exporter")
        if missing := ", ".join(sorted(exporter.__abstractmethods__)):  # type: ignore[union-attr]
            raise DemoforgeError(f"{self._plugin.origin}: {exporter.__name__} lacks: {missing}.")
        return type(exporter.__name__, (exporter,), self._reporting(exporter, _WRITING))

    def _reporting(self, owner: object, methods: tuple[str, ...]) -> dict[str, Any]:
        return {name: self._plugin.reporting_errors()(getattr(owner, name)) for name in methods}

    def _wrong_result(self, method: str, wanted: str) -> DemoforgeError:
        where = f"{self._plugin.origin}: {self._plugin.attribute}.{method}"
        return DemoforgeError(f"{where} must return {wanted}, or None.")
