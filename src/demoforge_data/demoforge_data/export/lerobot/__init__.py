"""LeRobot datasets, version 3.0."""
