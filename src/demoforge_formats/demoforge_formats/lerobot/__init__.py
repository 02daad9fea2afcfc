"""LeRobot v3 datasets."""
