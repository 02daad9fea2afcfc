"""Playing and marking a dataset's takes."""
