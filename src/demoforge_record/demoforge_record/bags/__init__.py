"""rosbag2 folders of MCAP files: where they live, and how they are written and read."""
