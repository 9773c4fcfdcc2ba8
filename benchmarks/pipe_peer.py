"""The measurements of a round pipe in vectorized NumPy, each fit starting from the last.

It leaves out the other shapes, steps, voids, the learned noise and the joining of findings.
"""

import numpy as np

BINS = 180
ANGLES = (np.arange(BINS) + 0.5) * (2 * np.pi / BINS)
TERMS = np.array([f(k * ANGLES) for k in (1, 2) for f in (np.cos, np.sin)] + [np.ones(BINS)])
REACHES = np.array([1, 3, 7, 15])
WIDTHS = np.append(2 * REACHES + 1, [BINS] * 4)  # Of the four windows and the four harmonics.
UPPER = np.arange(BINS) + 16 + REACHES[:, None]
LOWER = np.arange(BINS) + 15 - REACHES[:, None]
PADDED = np.arange(-16, BINS + 16) % BINS


class Profiler:
    """After each call, `measures` has the diameter, the ovality, the level and the share lost."""

    def __init__(self):
        self.center, self.shape, self.sound, self.measures = 0j, None, None, None

    def __call__(self, scan):
        """Return the features of the next scan."""
        ranges = scan.ranges
        valid = np.flatnonzero((ranges >= scan.range_min) & (ranges < scan.range_max))
        points = ranges[valid] * np.exp(1j * (scan.angle_min + scan.angle_increment * valid))
        if self.shape is None:
            self.shape = np.array([0, 0, np.abs(points).mean()])
        sums, counts, noise = self.binned(points)
        for _ in range(6):
            step = robust_fit(sums / np.maximum(counts, 1), counts > 0, self.shape[2])
            self.center += complex(step[0], step[1])
            self.shape += step[2:]
            sums, counts, noise = self.binned(points)
            if np.abs(step).sum() < 0.015 * self.shape[2]:
                break
        self.measure(sums / np.maximum(counts, 1))
        oval = self.shape[:2] @ TERMS[2:4] * counts
        found = features(sums + oval, counts, self.shape[2], noise)
        return np.append(found, np.arcsinh(100 * (self.shape[2] / self.sound - 1)))

    def binned(self, points):
        spokes = points - self.center
        bins = (np.angle(spokes) * (BINS / (2 * np.pi)) + BINS).astype(int) % BINS
        residuals = np.abs(spokes) - (self.shape @ TERMS[2:])[bins]
        noise = deviation(np.diff(residuals)) / np.sqrt(2)
        sums = np.bincount(bins, without_strays(residuals, 3 * noise), BINS)
        return sums, np.bincount(bins, None, BINS), noise

    def measure(self, residuals):
        a, b, radius = self.shape
        self.sound = self.sound or radius
        wall = self.shape @ TERMS[2:] + residuals
        level = radius + a + np.sort((wall * TERMS[0])[86:95])[4]
        lost = 1 - np.mean(np.minimum(wall / self.sound, 1) ** 2)
        now = np.array([2 * radius, np.hypot(a, b) / radius, level, lost])
        self.measures = now if self.measures is None else 0.8 * self.measures + 0.2 * now


def robust_fit(misfits, seen, radius):
    """Return the change of the center, the oval and the radius, with Tukey's weights."""
    total = np.zeros(len(TERMS))
    for _ in range(3):
        cutoff = 4 * deviation(misfits) + 3e-3 * radius
        weighted = TERMS * (seen * np.maximum(1 - (misfits / cutoff) ** 2, 0) ** 2)
        step = np.linalg.solve(weighted @ TERMS.T, weighted @ misfits)
        misfits, total = misfits - step @ TERMS, total + step
    return total


def deviation(values):
    middle = len(values) // 2
    return np.partition(np.abs(values), middle)[middle] / 0.6745


def without_strays(residuals, limit):
    wrapped = np.concatenate([residuals[-1:], residuals, residuals[:1]])
    before, after = wrapped[:-2], wrapped[2:]
    middle = np.clip(residuals, np.minimum(before, after), np.maximum(before, after))
    return np.where(np.abs(residuals - middle) > limit, middle, residuals)


def features(sums, counts, radius, noise):
    """Return the inward and outward extremes at four widths, and harmonics two to five."""
    returns, sums, counts = counts.sum(), sums[PADDED].cumsum(), counts[PADDED].cumsum()
    totals, numbers = sums[UPPER] - sums[LOWER], counts[UPPER] - counts[LOWER]
    deviations = noise * np.sqrt(1 + 0.5 * returns / BINS / (1 / WIDTHS + 1 / 7))
    divisors = np.maximum(numbers, 1)
    means = np.where(numbers > 1, totals, 0) / divisors
    floors = 3 * deviations[:4, None] / np.sqrt(divisors)
    spectrum = np.fft.rfft(totals[0] / divisors[0])[2:6] * 2 / np.count_nonzero(numbers[0])
    typical = deviations / np.sqrt(returns * WIDTHS / BINS)
    typical[4:] *= np.sqrt(2)
    inward, outward = (-means - floors).max(axis=1), (means - floors).max(axis=1)
    excess = np.concatenate([inward, outward, np.abs(spectrum) - 3 * typical[4:]])
    softness = np.concatenate([typical[:4], typical]) / 2
    return np.log1p(softness * np.logaddexp(0, excess / softness) / (0.01 * radius))
