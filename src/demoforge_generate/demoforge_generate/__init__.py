"""Makes many demonstrations from a few, by moving their subtasks to where the objects are."""
