"""What every demoforge node shares, and a runner for the launch files."""
