"""Safe ways to write files and folders."""
