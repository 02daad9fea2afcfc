"""Driving and watching a live rig. None of it needs ROS."""
