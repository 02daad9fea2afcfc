"""Finds what is wrong with a dataset. It needs neither ROS nor a display."""

from demoforge_data.checks.findings import Issue, Validation
from demoforge_data.checks.validation import validate

__all__ = ["Issue", "Validation", "validate"]
