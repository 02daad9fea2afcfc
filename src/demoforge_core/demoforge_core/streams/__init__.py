"""The values that pass between nodes and are stored in takes."""
