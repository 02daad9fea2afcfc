"""A take as the rows of observations and actions that a policy learns from."""
