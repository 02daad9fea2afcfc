"""The bridge to a real arm's driver, or to another simulator's."""
