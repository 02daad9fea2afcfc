"""Whether a take's numbers are in our conventions: saying so, converting, and refusing."""
