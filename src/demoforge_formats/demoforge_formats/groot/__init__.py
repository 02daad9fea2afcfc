"""GR00T's datasets: LeRobot's version 2.1, with a file that names the parts of its vectors."""
