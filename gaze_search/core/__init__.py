"""The search itself: no ROS, no files, no neural network libraries."""
