"""What a dataset needs on its way from and to other people. Nothing here goes online."""
