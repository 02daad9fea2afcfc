"""A profile at work: from the tracked input to a goal for each arm's controller."""
