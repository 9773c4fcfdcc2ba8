"""What the nodes of rooms and of pipes share."""
