"""Another robot's bag, read by a mapping from its topics to streams."""
