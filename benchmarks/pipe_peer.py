"""The pipe profile in vectorized NumPy. The tests hold the Cython loops to it.

It leaves out what needs more than one scan: blind sectors, the recent run and the learned noise.
"""

import numpy as np

BINS = 180
REACHES = np.array([1, 3, 7, 15])
WIDTHS = np.append(2 * REACHES + 1, [BINS] * 4)  # Of the four windows and the four harmonics.
UPPER = np.arange(BINS) + 16 + REACHES[:, None]
LOWER = np.arange(BINS) + 15 - REACHES[:, None]
PADDED = np.arange(-16, BINS + 16) % BINS


def profile(scan):
    ranges = scan.ranges
    valid = np.flatnonzero((ranges >= scan.range_min) & (ranges < scan.range_max))
    points = ranges[valid] * np.exp(1j * (scan.angle_min + scan.angle_increment * valid))
    center, radius = circle(points)
    residuals = np.abs(points - center) - radius
    noise = deviation(np.diff(residuals)) / np.sqrt(2)
    bearings = np.angle(points - center) % (2 * np.pi) * (BINS / (2 * np.pi))
    return features(without_strays(residuals, 3 * noise), bearings, radius, noise, len(ranges))


def circle(points):
    """Start from the best of 24 triples, and refine with Tukey's weights: a circle and an oval."""
    count, trials = len(points), np.arange(24)
    first, gap = trials * count // 24, count // (3 + 2 * (trials % 2))
    a = points[first]
    b, c = points[(first + gap) % count] - a, points[(first + 2 * gap) % count] - a
    spokes = (b * np.abs(c) ** 2 - c * np.abs(b) ** 2) / (b * c.conj() - c * b.conj())
    misfits = np.abs(np.abs(points - (a + spokes)[:, None]) - np.abs(spokes)[:, None])
    best = np.minimum(misfits, 0.08 * np.abs(points).mean()).sum(axis=1).argmin()
    center = a[best] + spokes[best]
    round_fit, round_misfits = refined(points, [center.real, center.imag, abs(spokes[best])])
    oval_fit, oval_misfits = refined(points, [*round_fit, 0, 0])
    cap = 3 * min(deviation(round_misfits), deviation(oval_misfits))
    costs = [np.minimum(np.abs(each), cap).sum() for each in (round_misfits, oval_misfits)]
    x, y, radius = oval_fit[:3] if costs[1] < 0.85 * costs[0] else round_fit
    return complex(x, y), radius


def refined(points, fit):
    fit, slopes = np.array(fit), np.ones((len(fit), len(points)))
    for _ in range(4):
        spokes = points - complex(fit[0], fit[1])
        distances = np.abs(spokes)
        spokes /= distances
        slopes[0], slopes[1] = spokes.real, spokes.imag
        if len(fit) > 3:
            spokes *= spokes
            slopes[3], slopes[4] = spokes.real, spokes.imag
        misfits = distances - fit[2:] @ slopes[2:]
        cutoff = 4.7 * deviation(misfits) + 1e-3 * fit[2]
        weighted = slopes * np.maximum(1 - (misfits / cutoff) ** 2, 0) ** 2
        fit += np.linalg.solve(weighted @ slopes.T, weighted @ misfits)
    return fit, misfits


def deviation(values):
    middle = len(values) // 2
    return np.partition(np.abs(values), middle)[middle] / 0.6745


def without_strays(residuals, limit):
    wrapped = np.concatenate([residuals[-1:], residuals, residuals[:1]])
    before, after = wrapped[:-2], wrapped[2:]
    middle = np.clip(residuals, np.minimum(before, after), np.maximum(before, after))
    return np.where(np.abs(residuals - middle) > limit, middle, residuals)


def features(residuals, bearings, radius, noise, beams):
    """Return the inward and outward extremes at four widths, and harmonics two to five."""
    bins = bearings.astype(int)
    sums = np.bincount(bins, residuals, BINS)[PADDED].cumsum()
    counts = np.bincount(bins, None, BINS)[PADDED].cumsum()
    totals, numbers = sums[UPPER] - sums[LOWER], counts[UPPER] - counts[LOWER]
    deviations = noise * np.sqrt(1 + 0.5 * beams / BINS / (1 / WIDTHS + 1 / 7))
    divisors = np.maximum(numbers, 1)
    means = np.where(numbers > 1, totals, 0) / divisors
    floors = 3 * deviations[:4, None] / np.sqrt(divisors)
    spectrum = np.fft.rfft(totals[0] / divisors[0])[2:6] * 2 / np.count_nonzero(numbers[0])
    typical = deviations / np.sqrt(len(residuals) * WIDTHS / BINS)
    typical[4:] *= np.sqrt(2)
    inward, outward = (-means - floors).max(axis=1), (means - floors).max(axis=1)
    excess = np.concatenate([inward, outward, np.abs(spectrum) - 3 * typical[4:]])
    softness = np.concatenate([typical[:4], typical]) / 2
    return np.log1p(softness * np.logaddexp(0, excess / softness) / (0.01 * radius))
