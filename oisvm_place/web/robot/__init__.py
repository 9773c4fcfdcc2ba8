"""What the page shows of a running robot, and what it may ask of it."""
