"""ROS nodes: each converts messages and calls a plain class."""
