"""What the stamps of a stream mean."""

REORDERING_SECONDS = 0.25  # Stamps may step back this far without counting as a jump.


def jumped_back(step: float) -> bool:
    """Say whether a step between two stamps begins another stream, as when a bag loops."""
    return step < -REORDERING_SECONDS
