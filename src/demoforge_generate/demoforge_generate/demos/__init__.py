"""Source takes, as the generator sees them."""
