"""The base class of every node, and how a node runs, subscribes and replies."""
