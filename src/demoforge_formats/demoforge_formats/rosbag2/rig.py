"""A bag of our own graph. Its takes are cut by the same code as the recorder's."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from demoforge_core.config.base import as_name
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image, Size
from demoforge_formats.rosbag2.base import BagSource
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.storage.base import BagError
from demoforge_record.take_builder.rig_bag import RigBag
from demoforge_record.take_builder.surroundings import BagContext


class RigSource(BagSource):
    def __init__(self, bag: Bag, rig: RigBag, around: BagContext, video_size: Size | None) -> None:
        super().__init__(bag)
        self._rig, self._around, self._video_size = rig, around, video_size
        self._left_out = {}
        for name, take in rig.announced.items():
            if rig.predates_bag(take):
                self._left_out[name] = "it was over before the bag began"
            # The recorder's own bag of a take does not learn that its discard was undone.
            elif take.discarded and not around.is_of(name):
                self._left_out[name] = "it was discarded"

    def take_names(self) -> list[str]:
        return [name for name in self._rig.announced if name not in self._left_out]

    def read(self, name: str) -> Take:
        take = self._rig.take(name)
        cameras = take.sim.scene.task.get("cameras") if take.sim else {}
        if not isinstance(cameras, dict):
            raise BagError(f"{self.path}: the scene of {name} lists no cameras.")
        # They become the names of files and groups.
        for text in (*cameras, *take.arms, *take.objects):
            if text.strip("_") != as_name(text):
                raise BagError(f"{self.path}: {text!r} cannot name a camera, an arm or an object.")
        return take

    def assets(self, take: Take) -> Iterable[bytes]:
        return self._around.assets.read_all(take.sim.scene.assets).values() if take.sim else ()

    def annotation(self, name: str) -> Annotation:
        return self._around.annotation(name)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._rig.frames(name, camera)

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
        if take.cameras:
            return self._rig.write_videos(take, folder)
        if not (take.sim and self._video_size):
            return take
        # MuJoCo is slow to load, and `inspect` has no use for it.
        from demoforge_sim.rendering.videos import render_videos
        from demoforge_sim.scene.assembly import Scene

        scene = Scene.stored(take.sim.scene, self._around.assets)
        return render_videos(scene, self._video_size, take, folder)

    def warnings(self) -> list[str]:
        return [f"{name} is left out: {why}." for name, why in self._left_out.items()]
