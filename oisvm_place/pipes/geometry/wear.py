"""Wall loss. Where half of the wall is lost, a circle fits either half, but the mean is certain."""

from oisvm_place.pipes.geometry._profile import Wall

_SLOW = 1.5  # Meters over which the wall's lasting part has caught up with a change.
_EDGE = 1.2  # Of that change: how far its edges may lie from the fitted shape.


class Wear:
    """`depth` is what the diameter has gained, since the wall is mostly lost from one side."""

    def __init__(self, wall: Wall) -> None:
        self._wall = wall
        self.depth = 0.0
        self.uneven = False  # It is past its limit, and has shown edges.
        self._now = self._mean = self._slow = 0.0

    def update(self, growth: float, advance: float, gain: float, sudden: float) -> None:
        """Take in by how much the fitted radius exceeds the sound one."""
        self._now = 2 * (growth + self._wall.mean)
        change = self._now - self._mean
        self._mean += change if abs(change) > 2 * sudden else gain * change
        self._slow += min(advance / _SLOW, 1.0) * (self._mean - self._slow)
        excess = max(self._wall.lasting_excess - self._wall.noise, 0.0)
        self.depth = max(self._mean + min(excess, 3 * self._mean), 0.0)

    def explains(self, peak: float, limit: float) -> bool:
        """Tell whether a local departure of `peak` meters is only a loss that begins or ends."""
        if max(min(self._mean, self._now), self._slow) < limit:
            return False
        edges = peak < _EDGE * abs(self._now - self._slow) + 2 * self._wall.noise
        self.uneven |= edges
        return edges

    def severity(self, limit: float) -> float:
        """Return that of an uneven loss, which the fitted radius need not show."""
        self.uneven &= self._mean > limit
        return self._mean / limit if self.uneven else 0.0
