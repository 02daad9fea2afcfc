"""Recording and playing any topics, as `demoforge teleop` does."""
