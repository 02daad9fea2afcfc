"""Steps a scene, and drives its arms and grippers."""
