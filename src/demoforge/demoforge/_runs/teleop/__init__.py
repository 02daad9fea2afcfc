"""What each `demoforge teleop` verb runs."""
