"""The ROS 2 nodes. `graph` and `supervisor` describe and start them, and need no ROS."""
