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
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_core.plugins import Plugin, find_plugin
from demoforge_core.task.cameras import refuse_other_size
from demoforge_core.workers import available_cores, check_scheduler, run_in_order
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.credits import keep_credits
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.dataset.synthetic_images import FOLDERS, RGB, refuse_images
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.opengl import check_gl
from demoforge_sim.rendering.videos import SENSORS
from demoforge_sim.synthetic.instances import KINDS
from demoforge_sim.synthetic.job import RenderedFiles, RenderJob
from demoforge_sim.synthetic.outputs import RenderedStills, RenderedTakes, RenderProduct
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.takes import PoseBinder, RenderSources
from demoforge_sim.synthetic.writers import WRITERS

_BLOCK_BYTES = 4096
_MARGIN = 1.15
_CAPTURES_TO_START_A_WORKER = 200
_DIGESTS = {"fingerprint": "other takes or options, or a file that has been edited since"}
_RESERVED = ("takes", "assets", "annotations", "bags", "credits", "episodes")


@dataclass(frozen=True)
class RenderRequest:
    plan: RenderPlan
    bind_poses: PoseBinder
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


class RenderRun:
    """One run of `render`. Making it checks the request, and `run` draws a sample first."""

    def __init__(self, dataset: DatasetReader, request: RenderRequest) -> None:
        self._dataset, self._request = dataset, request
        writers = _writers(request)
        if request.variants > 1 and not request.plan.variations:
            raise DemoforgeError(
                "without randomisers, variants would all be alike. Add: --config varied"
            )
        for each in request.plan.variations if request.video else ():
            if each.plugin == Plugin("camera") and each.values["each"] == "frame":
                raise DemoforgeError(
                    "a take has one calibration, so with --video `camera` needs `each: take`."
                )
        refuse_images(dataset)
        self._sources = sources = RenderSources(
            dataset, request.assets, request.video, request.captures, request.bind_poses
        )
        selection, named = Selection(tuple(request.takes)), bool(request.takes)
        chosen = choose_takes(dataset, selection, include_rejected=named, include_failed=True)
        self.skipped, self.warnings = chosen.skipped, chosen.warnings
        for name in chosen.takes:
            try:
                sources.add(name)
            except ConfigError:
                raise
            except DemoforgeError as error:
                raise DemoforgeError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from None
        if not sources.takes:
            raise DemoforgeError(f"{dataset.path} has no kept take to render.")
        objects = sorted({name for each in sources.settings.values() for name in each.objects})
        classes = tuple(dict.fromkeys((*KINDS, *objects)))
        cameras = _cameras(request, sources)
        for setting in sources.settings.values():
            known = setting.calibrated | request.plan.new_cameras
            refuse_other_size({c: known[c] for c in cameras if c in known}, request.plan.size)
        self.job = RenderJob(
            sources.settings, request.plan, cameras, writers, classes, request.jpeg
        )
        self._product: RenderProduct = (RenderedTakes if request.video else RenderedStills)(
            sources, self.job, request.variants
        )
        self.total = sum(self._product.sizes())
        out = request.out or new_path(f"{as_name(sources.task)}-{self._product.kind}")
        self.output = DatasetOutput(
            out, request.force, request.resume, [dataset.path, *request.assets]
        )
        if self.output.resumes:
            self._resume()
        self.left = sum(self._product.sizes())
        self.driver, self.estimate = "", 0
        if request.scheduler:
            check_scheduler(request.scheduler)
        elif request.plan.quality == "high":
            use_one_thread()
            self.driver = check_gl()

    def run(self, started: Callable[[], None], progress: Callable[[int], None]) -> None:
        """Render what is left.

        Args:
            started: Is called once `driver` and `estimate`, in bytes, are known.
            progress: Is called with the number of captures that are done.
        """
        request, product, sizes = self._request, self._product, self._product.sizes()
        worthwhile = max(self.left // _CAPTURES_TO_START_A_WORKER, 1)
        workers = request.workers or min(available_cores(), worthwhile)
        with closing(
            run_in_order(self.job, product.pieces(), workers, request.scheduler)
        ) as results:
            deliveries: Iterator[tuple[int, RenderedFiles]] = zip(sizes, results, strict=True)
            if sample := next(deliveries, None):
                self._check_room(*sample)
                deliveries = chain([sample], deliveries)
            started()
            task, done = self._sources.task, self.total - self.left
            with self.output.owned(task, product.kind, provenance=self._provenance()) as owner:
                keep_credits(self._dataset.path, owner.dataset.path)
                product.open(owner)
                try:
                    for captures, delivery in deliveries:
                        product.save(owner, delivery.files)
                        done += captures
                        progress(done)
                finally:
                    product.checkpoint(owner)
                product.finish(owner)

    def _provenance(self) -> dict[str, str | int]:
        job, request, plan = self.job, self._request, self.job.plan
        decided = (
            plan,
            job.cameras,
            job.writers,
            job.jpeg,
            request.variants,
            self._sources.digest.digest(),
        )
        return {
            "source": self._dataset.path.resolve().name,
            "cameras": ",".join(job.cameras),
            "size": str(plan.size),
            "quality": plan.quality,
            "variants": request.variants,
            "seed": plan.seed,
            "randomisers": ",".join(variation.plugin.name for variation in plan.variations),
            "fingerprint": hashlib.sha256(repr(decided).encode()).hexdigest(),
        }

    def _resume(self) -> None:
        earlier = DatasetReader(self.output.location)
        metadata = earlier.metadata()
        if metadata.kind != self._product.kind:
            how = "with" if self._request.video else "without"
            raise DemoforgeError(f"{earlier.path} was not begun by `dataset render` {how} --video.")
        now = self._provenance()
        # The source may have been renamed. The fingerprint tells whether it is the same.
        del now["source"]
        self.output.refuse_changes(metadata.provenance, now, _DIGESTS)
        self._product.resume(earlier)

    def _check_room(self, captures: int, sample: RenderedFiles) -> None:
        blocks = sum(-(-len(content) // _BLOCK_BYTES) for content in sample.files.values())
        self.driver, self.estimate = sample.driver, blocks * _BLOCK_BYTES * self.left // captures
        out = self.output.path.absolute()
        disk = next(folder for folder in (out, *out.parents) if folder.exists())
        if self.estimate * _MARGIN > (free := shutil.disk_usage(disk).free):
            raise DemoforgeError(
                f"{self.left:,} captures need about {filesize.decimal(self.estimate)}, and "
                f"{disk} has {filesize.decimal(free)} free. Ask for fewer --captures or --writers "
                "or a smaller --size, or name another disk with --out."
            )


def _writers(request: RenderRequest) -> tuple[Plugin, ...]:
    texts = request.writers or ((RGB,) if request.video else FOLDERS)
    chosen = tuple(dict.fromkeys(find_plugin("writer", text, WRITERS, Path()) for text in texts))
    names = [plugin.name for plugin in chosen]
    for plugin in chosen:
        plugin.load(WRITERS)
        taken = plugin.name in (*WRITERS, *_RESERVED) or names.count(plugin.name) > 1
        if taken and not plugin.is_built_in:
            raise DemoforgeError(
                f"{plugin.origin}: the folder {plugin.name}/ is taken. Rename the function."
            )
        if request.video and plugin.name not in (RGB, *SENSORS):
            raise DemoforgeError(
                f"a take cannot hold {plugin.name}. "
                f"With --video, the writers are: {RGB}, {', '.join(SENSORS)}."
            )
    return chosen


def _cameras(request: RenderRequest, sources: RenderSources) -> tuple[str, ...]:
    """Choose the cameras: by default, those that every take has."""
    own = [setting.cameras for setting in sources.settings.values()]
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
