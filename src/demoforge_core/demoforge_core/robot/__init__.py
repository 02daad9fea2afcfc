"""What a robot's YAML file says."""
