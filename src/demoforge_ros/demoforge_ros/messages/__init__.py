"""Converts between our samples and ROS messages."""
