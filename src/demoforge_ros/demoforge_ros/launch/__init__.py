"""Starts a launch file: through `ros2 launch` where that exists, or with a small runner."""

from demoforge_ros.launch.start import describe_arguments, launch

__all__ = ["describe_arguments", "launch"]
