# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The unrolled wall near the sensor: for each slice of pipe and each angle, its nearest view."""

from libc.math cimport INFINITY, NAN, fabsf, floor, isnan
from libc.stdlib cimport abs

import numpy as np

cpdef enum:
    VOXELS = 32  # Along each edge of the cube about the sensor in which the robot may be.
    VIEW_SECTORS = 32

cdef enum:
    BORROWED = 2  # Slices on each side from which a cell with no good view takes its range.
    FARTHEST_BORROWED = 7  # The same for an empty cell, where the wall was seen from afar.
    WIDEST_GAP = 10  # Cells.

cdef float INSIDE = 0.75  # Of the distance to the wall.
cdef double BORROWING = 10  # A range from the next slice is as good as a view this much farther.
cdef double SPREAD = 0.06  # Cells between two beams, for each slice from which they are seen.
cdef double AGING = 0.1  # Slices by which a view counts as farther with each cloud.


cdef class Grid:
    """A ring of `slices`, a power of two, each `width` meters long and of `beams` cells."""

    cdef readonly double width
    cdef int _slices, _beams
    cdef double _age
    cdef float[:, ::1] _ranges
    cdef double[:, ::1] _views  # How far along the pipe the sensor was, in slices, less the age.
    cdef long long[::1] _numbers  # Of the slice that each row now holds.

    def __init__(self, int slices, int beams, double width):
        self._slices, self._beams, self.width = slices, beams, width
        self._ranges = np.empty((slices, beams), np.float32)
        self._views = np.empty((slices, beams))
        self._numbers = np.full(slices, np.iinfo(np.longlong).min, np.longlong)

    def add(
        self,
        const float[:, ::1] points,
        const float[:, ::1] unrolled,
        double station,
        float window,
        const double[::1] wall,
        const double[::1] slopes,
        const unsigned char[::1] robot,
        unsigned char[::1] occupied,
        float voxel,
    ):
        """Enter the points within `window` meters along the pipe of the sensor, at `station`.

        `wall` and `slopes` are the usual range of each cell and its change across the cell. Points
        well inside that wall mark their voxel as `occupied`, and are left out where the `robot` is.
        Return for each sector how far along the pipe it was seen: nearest ahead, nearest behind,
        farthest ahead and farthest behind.
        """
        cdef int k, cell, side, beams = self._beams, last = self._slices - 1
        cdef Py_ssize_t i
        cdef long long number
        cdef float along, place, scale = <float>(1 / self.width)
        cdef double view
        result = np.empty((4, VIEW_SECTORS), np.float32)
        result[:2], result[2:] = INFINITY, 0
        cdef float[:, ::1] seen = result
        self._age += AGING
        cdef long long lowest = <long long>floor((station - window) / self.width + 0.5) - 1
        cdef float start = <float>(station / self.width + 0.5 - lowest)
        for number in range(lowest, lowest + <long long>(start + window * scale) + 2):
            self._claim(number)
        with nogil:
            for i in range(points.shape[1]):
                along = fabsf(unrolled[0, i])
                if not along <= window:
                    continue
                place = unrolled[2, i] * beams
                cell = <int>place
                if unrolled[1, i] < INSIDE * wall[cell]:
                    k = voxel_of(points[0, i], points[1, i], points[2, i], voxel)
                    if k >= 0:
                        occupied[k] = 1
                        if robot[k]:
                            continue
                k, side = <int>(unrolled[2, i] * <int>VIEW_SECTORS), unrolled[0, i] < 0
                seen[side, k] = min(seen[side, k], along)
                seen[2 + side, k] = max(seen[2 + side, k], along)
                k = (lowest + <int>(start + unrolled[0, i] * scale)) & last
                view = along * scale - self._age
                if view < self._views[k, cell]:
                    self._views[k, cell] = view
                    self._ranges[k, cell] = unrolled[1, i] - slopes[cell] * (place - cell - 0.5)
        return result

    def section(self, long long number):
        """Return the range of each cell of a slice; NaN where beams were sent and none came back."""
        result, distances = np.empty(self._beams, np.float32), np.zeros(self._beams)
        cdef float[::1] ranges = result
        cdef double[::1] views = distances
        cdef int cell
        for cell in range(self._beams):
            self._borrow(number, cell, BORROWED, &ranges[cell], &views[cell])
            if isnan(ranges[cell]):
                self._borrow(number, cell, FARTHEST_BORROWED, &ranges[cell], &views[cell])
        bridge_gaps(ranges, views)
        return result

    cdef inline void _borrow(
        self, long long number, int cell, int slices, float* found, double* distance
    ) noexcept:
        cdef double best = INFINITY, view
        cdef int offset, row
        found[0] = NAN
        for offset in range(-slices, slices + 1):
            row = (number + offset) & (self._slices - 1)
            if self._numbers[row] == number + offset:
                view = self._views[row, cell] + self._age
                if view + BORROWING * abs(offset) < best and abs(offset) <= BORROWED + SPREAD * view:
                    best = view + BORROWING * abs(offset)
                    found[0], distance[0] = self._ranges[row, cell], view

    cdef void _claim(self, long long number) noexcept:
        cdef int row = number & (self._slices - 1)
        if self._numbers[row] != number:
            self._numbers[row] = number
            self._views[row, :] = INFINITY


cdef void bridge_gaps(float[::1] ranges, const double[::1] views) noexcept:
    """Fill the cells that lie between two neighboring beams, and never spread a stray return."""
    cdef int beams = ranges.shape[0], last = -1, at, cell, gap, k
    cdef float before, after
    for at in range(beams + WIDEST_GAP + 1):
        cell = at % beams
        if isnan(ranges[cell]):
            continue
        gap = at - last - 1
        if last >= 0 and 0 < gap <= min(<double>WIDEST_GAP, 2 + SPREAD * views[cell]):
            before, after = ranges[last % beams], ranges[cell]
            if fabsf(after - before) > <float>0.02 * (gap + 1) * after:
                before = after = max(before, after)
            for k in range(1, gap + 1):
                ranges[(last + k) % beams] = before + (after - before) * k / (gap + 1)
        last = at


cdef inline int voxel_of(float x, float y, float z, float voxel) noexcept nogil:
    if max(fabsf(x), fabsf(y), fabsf(z)) >= (VOXELS // 2 - 1) * voxel:
        return -1
    cdef int a = <int>(x / voxel + VOXELS // 2), b = <int>(y / voxel + VOXELS // 2)
    return (a * VOXELS + b) * VOXELS + <int>(z / voxel + VOXELS // 2)
