"""The scripted operator, and the whole loop in one process."""
