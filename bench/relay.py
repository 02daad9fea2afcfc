"""The least that a controller could be: it repeats the newest leader message at 250 Hz."""

import rclpy
from sensor_msgs.msg import JointState

from demoforge_ros.rclpy_internals import make_executor

rclpy.init()
node = rclpy.create_node("relay")
publisher = node.create_publisher(JointState, "arm/command", 1)
newest = [JointState()]
node.create_subscription(
    JointState, "arm/leader/joint_states", lambda m: newest.__setitem__(0, m), 1
)
node.create_timer(0.004, lambda: publisher.publish(newest[0]))
executor = make_executor()
executor.add_node(node)
while rclpy.ok():
    executor.spin_once(timeout_sec=0.1)
