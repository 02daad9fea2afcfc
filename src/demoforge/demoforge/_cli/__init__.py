"""The `demoforge` command: flags and printing over the public functions."""
