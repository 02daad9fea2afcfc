"""Finds what is wrong with a dataset. It needs neither ROS nor a display."""

from demoforge_data.checks.findings import Issue, Skipped, Validation
from demoforge_data.checks.thresholds import Thresholds, load_thresholds
from demoforge_data.checks.validation import validate, validate_source, validate_take

__all__ = [
    "Issue",
    "Skipped",
    "Thresholds",
    "Validation",
    "load_thresholds",
    "validate",
    "validate_source",
    "validate_take",
]
