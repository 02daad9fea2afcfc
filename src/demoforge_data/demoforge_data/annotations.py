"""What people say about a take afterwards. The recorded data never changes."""

from pathlib import Path

from demoforge_core.documents import Verdict
from demoforge_core.errors import DemoforgeError
from demoforge_data.meta import FORMAT_VERSION, Record, TakeMeta, parse_versioned


class Annotation(Record):
    format_version: int = FORMAT_VERSION
    verdict: Verdict | None = None

    @classmethod
    def read(cls, path: Path) -> "Annotation":
        try:
            return parse_versioned(cls, path.read_bytes(), str(path))
        except FileNotFoundError:
            return cls()
        except OSError as error:
            raise DemoforgeError(f"{path}: {error.strerror}.") from None

    def apply(self, meta: TakeMeta) -> TakeMeta:
        return meta.model_copy(update={"verdict": self.verdict or meta.verdict})
