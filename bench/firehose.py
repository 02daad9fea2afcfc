"""Usage: firehose.py ROLE [ROS arguments]. The other processes of the `soak` benchmark.

A message's stamp is its number.
"""

import io
import signal
import sys
import time
from array import array

import numpy as np
import PIL.Image
import rclpy

from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.qos import message_class, qos_profile
from demoforge_ros.rclpy_internals import make_executor
from demoforge_ros.topics import Topic

STREAMS = [
    t.of("arm") for t in (topics.JOINT_STATES, topics.COMMAND, topics.TCP_POSE, topics.WRENCH)
]
CAMERAS = {
    name: Topic(f"{name}/image/compressed", topics.COMPRESSED_IMAGE) for name in ("cam1", "cam2")
}
RATES_HZ = dict.fromkeys(STREAMS, 500) | dict.fromkeys(CAMERAS.values(), 30)


def jpeg(rng):
    coarse = PIL.Image.fromarray(rng.integers(0, 255, (45, 80, 3), np.uint8))
    coarse.resize((1280, 720), PIL.Image.Resampling.BICUBIC).save(content := io.BytesIO(), "JPEG")
    return array("B", content.getvalue())


def publish(node, published):
    rng = np.random.default_rng()
    # More than a chunk holds, so that compression finds no repeats.
    pictures = [jpeg(rng) for _ in range(40)] if published[0] in CAMERAS.values() else []
    publishers = [
        node.create_publisher(message_class(t), t.name, qos_profile(t)) for t in published
    ]
    messages = [message_class(topic)() for topic in published]
    began_s, number = time.monotonic(), 0
    while True:
        number += 1
        time.sleep(max(began_s + number / RATES_HZ[published[0]] - time.monotonic(), 0))
        stamp, values = encode.time(number), array("d", rng.random(7))
        for publisher, message in zip(publishers, messages, strict=True):
            message.header.stamp = stamp
            if pictures:
                message.format, message.data = "jpeg", pictures[number % len(pictures)]
            elif hasattr(message, "position"):
                message.position = message.velocity = message.effort = values
            publisher.publish(message)


def listen(node):
    for topic in RATES_HZ:
        kind, qos = message_class(topic), qos_profile(topic)
        node.create_subscription(kind, topic.name, lambda _: None, qos, raw=True)
    (executor := make_executor()).add_node(node)
    while True:
        executor.spin_once(timeout_sec=0.1)


if __name__ == "__main__":
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    node = rclpy.create_node(role := sys.argv[1])
    if role == "bare":
        listen(node)
    publish(node, [CAMERAS[role]] if role in CAMERAS else STREAMS)
