"""The node that publishes USB cameras, behind an emulated one."""

import numpy as np
import pytest

from demoforge_record.cameras.emulator import CameraEmulator
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.topics import Topic

pytestmark = pytest.mark.slow

GREY = np.full((120, 160, 3), 128, np.uint8)
LENS = "{width: 160, height: 120, fx: 150, fy: 151, cx: 80, cy: 60, distortion: [0.1, 0, 0, 0]}"


def test_frames_carry_their_capture_time_and_the_calibration(graph):
    (graph.folder / "cameras.yaml").write_text(f"front: {{device: ./video0, calibration: {LENS}}}")
    images = graph.listen(Topic("cameras/front/image_raw/compressed", topics.COMPRESSED_IMAGE))
    infos = graph.listen(Topic("cameras/front/camera_info", topics.CAMERA_INFO))
    with CameraEmulator(graph.folder / "video0", (160, 120)) as camera:
        camera.play(lambda: GREY, delay_s=0.2)
        node = graph.start("usb_cameras", cameras="cameras.yaml")
        graph.until(lambda: len(images) > 10 and infos, "frames")
        age_ns = graph.probe.get_clock().now().nanoseconds - decode.stamp_ns(images[-1])
        assert node.stop() == 0, node.output
    assert 0.2e9 <= age_ns < 10e9
    assert np.diff([decode.stamp_ns(each) for each in images]) == pytest.approx(1e9 / 30, abs=2e5)
    info = infos[-1]
    assert (info.width, list(info.k[:6])) == (160, [150, 0, 80, 0, 151, 60])
    assert (info.distortion_model, list(info.d)) == ("plumb_bob", [0.1, 0, 0, 0, 0])


def test_an_unplugged_camera_ends_the_node_with_the_fix(graph):
    (graph.folder / "cameras.yaml").write_text("front: {device: ./video0}")
    node = graph.start("usb_cameras", cameras="cameras.yaml")
    assert node.wait() == 1
    assert f"the camera front ({graph.folder}/video0) is not plugged in. Plug it" in node.output
