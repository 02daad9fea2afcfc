"""Leader arms, and their calibration."""
