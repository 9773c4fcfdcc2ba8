"""What rooms and pipes share: recent samples, lessons, the model file and training."""
