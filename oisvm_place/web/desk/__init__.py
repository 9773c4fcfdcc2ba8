"""The page that labels a recording, without ROS."""
