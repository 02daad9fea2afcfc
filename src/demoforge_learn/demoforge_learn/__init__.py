"""Trains a policy on a dataset, and tries one in the simulation."""
