"""rosbag2 bags, as sources of takes."""
