"""One module for each command, or group of them. Heavy imports wait until a command runs."""
