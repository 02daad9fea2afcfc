"""Publishes /tf, where tf2_msgs is installed."""

from demoforge_core.geometry.poses import flatten
from demoforge_core.streams.samples import SimState, VectorSample
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.qos import message_class
from demoforge_ros.node.base import RigNode
from demoforge_sim.physics.simulation import Simulation


class FramePublisher:
    """Publishes the scene's frames. It raises ImportError without tf2_msgs, as with the wheels."""

    def __init__(self, node: RigNode, simulation: Simulation) -> None:
        self._message = message_class(topics.TF)
        self._publisher = node.publisher(topics.TF)
        self._simulation, self._prefix = simulation, node.frame_prefix

    def publish(self, state: SimState) -> None:
        if not self._publisher.get_subscription_count():
            return
        simulation, world = self._simulation, topics.WORLD_FRAME
        poses = state.object_poses.reshape(-1, 7)
        frames = [(world, n, p) for n, p in zip(simulation.task.object_names, poses, strict=True)]
        for name, arm in simulation.arms.items():
            base = topics.BASE_FRAME.format(name)
            frames += [
                (world, base, flatten(arm.world_T_base())),
                (base, topics.FLANGE_FRAME.format(name), flatten(arm.base_T_flange())),
                (base, topics.TCP_FRAME.format(name), flatten(arm.base_T_tool())),
            ]
        for name, camera in simulation.task.cameras.items():
            parent = topics.FLANGE_FRAME.format(camera.arm) if camera.arm else world
            # ROS's optical frames look along +z with +y down.
            frames.append((parent, name, flatten(camera.pose() * (1, -1, -1, 1))))
        transforms = [
            encode.transform(
                VectorSample(state.stamp_ns, pose), self._prefix + parent, self._prefix + child
            )
            for parent, child, pose in frames
        ]
        self._publisher.publish(self._message(transforms=transforms))
