"""Bags, and the takes that are made from them."""
