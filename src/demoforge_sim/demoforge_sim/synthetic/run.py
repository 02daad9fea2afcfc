"""From what a user asks for to a finished dataset. What can be refused is, before any output."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from rich import filesize

from demoforge_core.config.base import as_name
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.workers import available_cores, check_scheduler, run_in_order
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.credits import keep_credits
from demoforge_data.dataset.owner import (
    DatasetOwner,
    check_replaceable,
    clear_destination,
    refuse_overlap,
)
from demoforge_data.dataset.reader import Dataset
from demoforge_data.dataset.selection import Selection
from demoforge_data.dataset.synthetic_images import FOLDERS, RGB, refuse_images
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.renderer import check_gl
from demoforge_sim.rendering.videos import SENSORS
from demoforge_sim.synthetic.instances import KINDS
from demoforge_sim.synthetic.job import Delivery, RenderJob
from demoforge_sim.synthetic.outputs import Output, Takes, Tree
from demoforge_sim.synthetic.plan import Plan
from demoforge_sim.synthetic.plugins import Choice
from demoforge_sim.synthetic.takes import Footage
from demoforge_sim.synthetic.writers import WRITERS

_BLOCK_BYTES = 4096
_MARGIN = 1.15
_CAPTURES_TO_START_A_WORKER = 200
_RESERVED = ("takes", "assets", "annotations", "bags", "credits", "episodes")


@dataclass(frozen=True)
class Request:
    plan: Plan
    takes: Sequence[str] = ()
    cameras: Sequence[str] = ()
    writers: Sequence[str] = ()
    captures: int | None = None
    variants: int = 1
    video: bool = False
    jpeg: bool = False
    assets: Sequence[Path] = ()
    out: Path | None = None
    force: bool = False
    resume: bool = False
    workers: int | None = None
    scheduler: str | None = None


class Render:
    """Making one checks the request. `run` draws a sample before it writes anything."""

    def __init__(self, dataset: Dataset, request: Request) -> None:
        self._dataset, self._request = dataset, request
        writers = _writers(request)
        if request.variants > 1 and not request.plan.variations:
            raise DemoforgeError(
                "without randomisers, variants would all be alike. Add: --config varied"
            )
        for each in request.plan.variations if request.video else ():
            if each.choice == Choice("camera") and each.values["each"] == "frame":
                raise DemoforgeError(
                    "a take has one calibration, so with --video `camera` needs `each: take`."
                )
        refuse_images(dataset)
        self._footage = footage = Footage(dataset, request.assets, request.video, request.captures)
        names = Selection(tuple(request.takes)).names(dataset)
        self.skipped = [
            n for n in names if not request.takes and dataset.summary(n).verdict == "reject"
        ]
        for name in (name for name in names if name not in self.skipped):
            try:
                footage.add(name)
            except DemoforgeError as error:
                raise DemoforgeError(f"{name}: {error}") from None
        if not footage.reels:
            raise DemoforgeError(f"{dataset.path} has no kept take to render.")
        objects = sorted({name for each in footage.settings.values() for name in each.objects})
        classes = tuple(dict.fromkeys((*KINDS, *objects)))
        cameras = _cameras(request, footage)
        self.job = RenderJob(
            footage.settings, request.plan, cameras, writers, classes, request.jpeg
        )
        self._output: Output = (Takes if request.video else Tree)(
            footage, self.job, request.variants
        )
        self.total = sum(self._output.sizes())
        self.out = (
            expand_home(request.out)
            if request.out
            else new_path(f"{as_name(footage.task)}-{self._output.kind}")
        )
        self._resumes = self._check_destination()
        self.left = sum(self._output.sizes())
        self.driver, self.estimate = "", 0
        if request.scheduler:
            check_scheduler(request.scheduler)
        else:
            use_one_thread()
            self.driver = check_gl()

    def run(self, started: Callable[[], None], advance: Callable[[int], None]) -> None:
        """`started` is called once `driver` and `estimate`, in bytes, are known."""
        request, output, sizes = self._request, self._output, self._output.sizes()
        worthwhile = max(self.left // _CAPTURES_TO_START_A_WORKER, 1)
        workers = request.workers or min(available_cores(), worthwhile)
        with closing(
            run_in_order(self.job, output.pieces(), workers, request.scheduler)
        ) as results:
            deliveries: Iterator[tuple[int, Delivery]] = zip(sizes, results, strict=True)
            if sample := next(deliveries, None):
                self._check_room(*sample)
                deliveries = chain([sample], deliveries)
            started()
            if not self._resumes:
                clear_destination(self.out, request.force)
            with DatasetOwner(
                self.out, self._footage.task, output.kind, "generating", **self._provenance()
            ) as owner:
                keep_credits(self._dataset.path, self.out)
                output.open(owner)
                complete = False
                try:
                    for captures, delivery in deliveries:
                        output.save(owner, delivery.files)
                        advance(captures)
                    complete = True
                finally:
                    output.close(owner, complete)

    def _provenance(self) -> dict[str, str | int]:
        job, request, plan = self.job, self._request, self.job.plan
        decided = (
            plan,
            job.cameras,
            job.writers,
            job.jpeg,
            request.variants,
            self._footage.digest.digest(),
        )
        return {
            "source": self._dataset.path.resolve().name,
            "cameras": ",".join(job.cameras),
            "size": str(plan.size),
            "quality": plan.quality,
            "variants": request.variants,
            "seed": plan.seed,
            "randomisers": ",".join(variation.choice.name for variation in plan.variations),
            "fingerprint": hashlib.sha256(repr(decided).encode()).hexdigest(),
        }

    def _check_destination(self) -> bool:
        """Whether it holds a run to go on with."""
        out, request = self.out, self._request
        try:
            refuse_overlap(out, self._dataset.path, *request.assets)
        except (OSError, RuntimeError) as error:
            raise DemoforgeError(f"{out}: cannot be a dataset's folder ({error}).") from None
        if not (request.resume and (earlier := Dataset(out)).has_metadata()):
            check_replaceable(out, request.force)
            return False
        metadata = earlier.metadata()
        if metadata.kind != self._output.kind:
            how = "with" if request.video else "without"
            raise DemoforgeError(f"{out} was not begun by `dataset render` {how} --video.")
        for key, now in self._provenance().items():
            if key != "source" and (was := metadata.provenance.get(key)) != now:
                what = (
                    "other takes or options, or a file that has been edited since"
                    if key == "fingerprint"
                    else f"{key} {was!r}, not {now!r}"
                )
                raise DemoforgeError(
                    f"{out} was begun with {what}. Resume it as it was begun, or name a new folder."
                )
        self._output.resume(earlier)
        return True

    def _check_room(self, captures: int, sample: Delivery) -> None:
        blocks = sum(-(-len(content) // _BLOCK_BYTES) for content in sample.files.values())
        self.driver, self.estimate = sample.driver, blocks * _BLOCK_BYTES * self.left // captures
        disk = next(
            folder for folder in (self.out, *self.out.absolute().parents) if folder.exists()
        )
        if self.estimate * _MARGIN > (free := shutil.disk_usage(disk).free):
            raise DemoforgeError(
                f"{self.left:,} captures need about {filesize.decimal(self.estimate)}, and "
                f"{disk} has {filesize.decimal(free)} free. Ask for fewer --captures or --writers "
                "or a smaller --size, or name another disk with --out."
            )


def _writers(request: Request) -> tuple[Choice, ...]:
    texts = request.writers or ((RGB,) if request.video else FOLDERS)
    chosen = tuple(dict.fromkeys(Choice.of("writer", text, WRITERS, Path()) for text in texts))
    names = [choice.name for choice in chosen]
    for choice in chosen:
        choice.find(WRITERS)
        if choice.file and (choice.name in (*WRITERS, *_RESERVED) or names.count(choice.name) > 1):
            raise DemoforgeError(
                f"{choice.file}: the folder {choice.name}/ is taken. Rename the function."
            )
        if request.video and choice.name not in (RGB, *SENSORS):
            raise DemoforgeError(
                f"a take cannot hold {choice.name}. "
                f"With --video, the writers are: {RGB}, {', '.join(SENSORS)}."
            )
    return chosen


def _cameras(request: Request, footage: Footage) -> tuple[str, ...]:
    """By default, those that every take has."""
    own = [setting.cameras for setting in footage.settings.values()]
    valid = [name for name in own[0] if all(name in each for each in own)]
    table = {name: name for name in (*valid, *request.plan.new_cameras)}
    if not table:
        raise DemoforgeError(
            "the takes have no camera. Add one under `cameras` in a --config file."
        )
    cameras = tuple(
        dict.fromkeys(lookup("camera", name, table) for name in request.cameras or table)
    )
    if unsafe := [name for name in cameras if name != as_name(name)]:
        raise DemoforgeError(
            f"the camera {unsafe[0]!r} cannot name a file. Choose others with --camera."
        )
    return cameras
