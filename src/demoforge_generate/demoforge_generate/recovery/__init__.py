"""Takes that begin where something has gone wrong, and finish the task from there."""
