"""An arm's geometry, joint ranges and forward kinematics."""
