"""Runs attempts through physics, and fills a dataset with the successes."""
