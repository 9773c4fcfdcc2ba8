"""What rooms and pipes share: recent samples, tours, and training in the background."""
