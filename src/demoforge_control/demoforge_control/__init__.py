"""Controllers that turn a leader's motion into joint commands."""
