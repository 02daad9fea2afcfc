"""A script that stands in for the operator."""
