"""Isaac Teleop's MCAP recordings of a headset."""
