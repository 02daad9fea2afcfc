"""Real cameras' latest images, as small JPEGs. It subscribes only while a tab is open."""

import base64
import io
from functools import partial
from typing import Any

from PIL import Image

from demoforge_core.config.real_cameras import COMPRESSED, load_cameras
from demoforge_record.bags.images import to_rgb
from demoforge_ros import topics
from demoforge_ros.node.base import RigNode
from demoforge_ros.node.polled import Feed
from demoforge_studio.operate.config import StudioConfig
from demoforge_studio.web.tabs import Tabs

_PERIOD_S = 0.2
_SIZE = (640, 480)
_MAX_PASSED_BYTES = 150_000


class CameraPreviews:
    def __init__(self, node: RigNode, config: StudioConfig, tabs: Tabs) -> None:
        self._node, self._tabs = node, tabs
        image_topics = {name: camera.image for name, camera in load_cameras(config.cameras).items()}
        self._feeds = {
            name: Feed(
                node, topics.image_choices(node.resolve_topic_name(image), COMPRESSED), depth=1
            )
            for name, image in image_topics.items()
        }
        tabs.show(cameras=list(image_topics))
        node.every(_PERIOD_S, self._tick)

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.close()

    def _tick(self) -> None:
        if not self._tabs:
            self.close()
            return
        for name, feed in self._feeds.items():
            feed.look()
            if polled := feed.polled:
                for _, data in polled.take():
                    self._node.deliver(polled.topic, partial(self._show, name), polled.parse(data))

    def _show(self, name: str, message: Any) -> None:
        jpeg = bytes(message.data)
        if not (
            hasattr(message, "format") and jpeg[:2] == b"\xff\xd8" and len(jpeg) < _MAX_PASSED_BYTES
        ):
            image, file = Image.fromarray(to_rgb(message)), io.BytesIO()
            image.thumbnail(_SIZE)
            image.save(file, "JPEG")
            jpeg = file.getvalue()
        self._tabs.show(**{f"camera/{name}": base64.b64encode(jpeg).decode()})
