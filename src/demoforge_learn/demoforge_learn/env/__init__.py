"""A task as a policy sees it: observations, actions and the Gymnasium environment."""
