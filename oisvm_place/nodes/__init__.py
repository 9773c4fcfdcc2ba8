"""Thin ROS 2 wrappers around the library."""
