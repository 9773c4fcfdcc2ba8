"""Point clouds to cross-sections, as one would write it in NumPy."""

import numpy as np

BEAMS, SECTORS, SAMPLE, SLICES = 360, 64, 1536, 2048


class Slicer:
    """It is told the pipe's radius, and roughly its axis, and does not look for the robot."""

    def __init__(self, frame, radius):
        self.frame, self.radius, self.width = frame.astype(np.float32), radius, radius / 30
        self.ranges = np.full(SLICES * BEAMS, np.nan, np.float32)
        self.views = np.full(SLICES * BEAMS, np.inf, np.float32)
        self.random, self.passed = np.random.default_rng(0), 0

    def add(self, message, station):
        records = np.frombuffer(message.data, np.float32).reshape(-1, message.point_step // 4)
        points = np.ascontiguousarray(records[:, :3].T)
        points = points.compress(np.isfinite(points[0]), axis=1)
        center = self.fit(points[:, self.random.integers(points.shape[1], size=SAMPLE)])
        local = self.frame @ points
        along, up, right = local.compress(np.abs(local[0]) < 7 * self.radius, axis=1)
        up, right = up - center[0], right - center[1]
        beams = ((np.arctan2(right, up) + np.pi) * (BEAMS / 2 / np.pi - 1e-3)).astype(np.intp)
        rows = np.rint((along + station) / self.width).astype(np.intp) & (SLICES - 1)
        cells, views = rows * BEAMS + beams, np.abs(along)
        np.minimum.at(self.views, cells, views)
        best = views == self.views[cells]
        self.ranges[cells[best]] = np.sqrt(up * up + right * right)[best]
        due = np.arange(self.passed, round(station / self.width)) & (SLICES - 1)
        self.passed += len(due)
        return self.ranges.reshape(SLICES, BEAMS)[due]

    def fit(self, sample):
        """Level the frame by robust Gauss-Newton steps, and return the outline's middle."""
        for _ in range(6):
            along, up, right = self.frame @ sample
            reach, angle = np.sqrt(up * up + right * right), np.arctan2(right, up)
            sector = ((angle + np.pi) * (SECTORS / 2 / np.pi - 1e-3)).astype(np.intp)
            weight = (np.abs(along) < 7 * self.radius).astype(float)
            for _ in range(3):
                total = np.bincount(sector, weight, SECTORS) + 1e-9
                wall = np.bincount(sector, weight * reach, SECTORS) / total
                misfit = reach - wall[sector]
                weight = 1 / (1 + (misfit / (3 * np.median(np.abs(misfit)))) ** 2)
            lever = along - (np.bincount(sector, weight * along, SECTORS) / total)[sector]
            jacobian = lever / reach * np.array([up, right])
            step = np.linalg.solve((jacobian * weight) @ jacobian.T, jacobian @ (weight * misfit))
            self.frame = (np.eye(3) + [[0, *step], [-step[0], 0, 0], [-step[1], 0, 0]]) @ self.frame
            self.frame = self.frame.astype(np.float32)
            if np.hypot(*step) < 5e-4:
                break
        middles = (np.arange(SECTORS) + 0.5) * (2 * np.pi / SECTORS) - np.pi
        middle = 2 * np.mean(wall * np.exp(1j * middles))
        return np.float32([middle.real, middle.imag])
