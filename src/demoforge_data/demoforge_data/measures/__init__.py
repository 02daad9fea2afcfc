"""Plain measures of a take, by which takes are ranked and selected."""
