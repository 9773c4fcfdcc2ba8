# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The unrolled wall near the sensor: for each slice of pipe and each angle, its nearest view."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, fabsf, floor, isnan
from libc.stdlib cimport abs

from oisvm_place._simd cimport simd_void

import numpy as np

cpdef enum:
    VOXELS = 32  # Along each edge of the cube about the sensor in which the robot may be.
    VIEW_SECTORS = 32

cdef enum:
    BATCH = 512
    BORROWED = 2  # Slices on each side from which a cell with no good view takes its range.
    FARTHEST_BORROWED = 7  # The same for an empty cell, where the wall was seen from afar.
    LONGEST_SHADOW = 30  # Slices.
    WIDEST_GAP = 10  # Cells.

cdef float INSIDE = 0.75  # Of the distance to the wall.
cdef float STRAY = 0.03  # Of the same. A lone return that is this far off the wall is left out.
cdef double BORROWING = 10  # A range from the next slice is as good as a view this much farther.
cdef double SPREAD = 0.06  # Cells between two beams, for each slice from which they are seen.
cdef double AGING = 0.1  # Slices by which a view counts as farther with each cloud.


cdef struct Batch:
    int cell[BATCH]
    int index[BATCH]  # In the whole grid.
    int view_sector[BATCH]  # Those behind the sensor follow those ahead.
    int better[BATCH]


cdef simd_void locate(
    const float* unrolled, Py_ssize_t row, int count, float start, float scale, int lowest,
    int last, int beams, Batch* b,
) noexcept nogil:
    cdef float along, turn
    cdef int i
    for i in range(count):
        along, turn = unrolled[i], unrolled[2 * row + i]
        along = along if along < <float>1e4 else 0
        b.cell[i] = <int>(turn * beams)
        b.index[i] = ((lowest + <int>(start + along * scale)) & last) * beams + b.cell[i]
        b.view_sector[i] = <int>(turn * <int>VIEW_SECTORS) + <int>VIEW_SECTORS * (along < 0)


@cython.final
cdef class Grid:
    """A ring of `slices`, a power of two, each `width` meters long and of `beams` cells."""

    cdef readonly double width
    cdef int _slices, _beams
    cdef double _age
    cdef const double[::1] _wall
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
        cdef Batch b
        cdef int i, count, kept, k, cell, beams = self._beams, last = self._slices - 1
        cdef Py_ssize_t part, first, at, total = points.shape[1]
        cdef long long number
        cdef float along, place, scale = <float>(1 / self.width)
        cdef double view
        result = np.empty((4, VIEW_SECTORS), np.float32)
        result[:2], result[2:] = INFINITY, 0
        cdef float[:, ::1] seen = result
        cdef float* nearest = &seen[0, 0]
        cdef float* farthest = &seen[2, 0]
        cdef const double* usual = &wall[0]
        self._age += AGING
        self._wall = wall
        cdef double age = self._age
        cdef double* views = &self._views[0, 0]
        cdef float* ranges = &self._ranges[0, 0]
        cdef const float* alongs = &unrolled[0, 0]
        cdef const float* reaches = &unrolled[1, 0]
        cdef const float* turns = &unrolled[2, 0]
        cdef long long lowest = <long long>floor((station - window) / self.width + 0.5) - 1
        cdef float start = <float>(station / self.width + 0.5 - lowest)
        for number in range(lowest, lowest + <long long>(start + window * scale) + 2):
            self._claim(number)
        with nogil:
            for part in range((total + BATCH - 1) // BATCH):
                first = part * BATCH
                count = min(<Py_ssize_t>BATCH, total - first)
                locate(&unrolled[0, first], total, count, start, scale, lowest & last, last, beams, &b)
                # Most points are no better than a view that is there, so those are sifted first.
                kept = 0
                for i in range(count):
                    along = fabsf(alongs[first + i])
                    if not along <= window:
                        continue
                    if reaches[first + i] < INSIDE * usual[b.cell[i]]:
                        at = first + i
                        k = voxel_of(points[0, at], points[1, at], points[2, at], voxel)
                        if k >= 0:
                            occupied[k] = 1
                            if robot[k]:
                                continue
                    k = b.view_sector[i]
                    if along < nearest[k]:
                        nearest[k] = along
                    if along > farthest[k]:
                        farthest[k] = along
                    b.better[kept] = i
                    kept += along * scale - age < views[b.index[i]]
                for k in range(kept):
                    i = b.better[k]
                    at, cell = first + i, b.cell[i]
                    view = fabsf(alongs[at]) * scale - age
                    if view < views[b.index[i]]:
                        views[b.index[i]] = view
                        place = turns[at] * beams - cell - <float>0.5
                        ranges[b.index[i]] = reaches[at] - <float>slopes[cell] * place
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
        bridge_gaps(ranges, views, self._wall)
        for cell in range(self._beams):
            if isnan(ranges[cell]):
                ranges[cell] = self._obstacle(number, cell)
        return result

    cdef inline void _borrow(
        self, long long number, int cell, int slices, float* found, double* distance
    ) noexcept:
        cdef double best = INFINITY, view
        cdef int k, offset, row
        found[0] = NAN
        for k in range(2 * slices + 1):
            offset = (k + 1) // 2 if k & 1 else -(k // 2)
            row = (number + offset) & (self._slices - 1)
            if self._numbers[row] == number + offset:
                view = self._views[row, cell] + self._age
                if (
                    view + BORROWING * abs(offset) < best
                    and abs(offset) <= BORROWED + SPREAD * view
                    and not self._is_stray(number + offset, cell, self._ranges[row, cell])
                ):
                    best = view + BORROWING * abs(offset)
                    found[0], distance[0] = self._ranges[row, cell], view

    cdef inline float _obstacle(self, long long number, int cell) noexcept:
        """Return the range of what shades an empty cell, which must not pass for an opening."""
        cdef int side, k, row
        cdef long long other
        for side in range(-1, 2, 2):
            for k in range(1, LONGEST_SHADOW):
                other = number + side * k
                row = other & (self._slices - 1)
                if self._numbers[row] == other and self._views[row, cell] < INFINITY:
                    if (
                        self._ranges[row, cell] < (1 - 3 * STRAY) * self._wall[cell]
                        and not self._is_stray(other, cell, self._ranges[row, cell])
                    ):
                        return self._ranges[row, cell]
                    break
        return NAN

    cdef inline bint _is_stray(self, long long number, int cell, float reach) noexcept:
        """A return that falls short seems a near view, so it would outlast the true ones."""
        cdef double off = reach - self._wall[cell]
        cdef int offset, step, row, other, like = 0, total = 0
        if fabs(off) < STRAY * reach:
            return False
        for offset in range(-1, 2):
            row = (number + offset) & (self._slices - 1)
            if self._numbers[row] != number + offset:
                continue
            for step in range(-2, 3):
                other = (cell + step + self._beams) % self._beams
                if (offset or step) and self._views[row, other] < INFINITY:
                    like += fabs(self._ranges[row, other] - self._wall[other] - off) < 0.3 * fabs(off)
                    total += 1
        return (total > 0 or off > 5 * STRAY * reach) and like < (2 if total > 5 else 1)

    cdef void _claim(self, long long number) noexcept:
        cdef int row = number & (self._slices - 1)
        if self._numbers[row] != number:
            self._numbers[row] = number
            self._views[row, :] = INFINITY


cdef void bridge_gaps(float[::1] ranges, const double[::1] views, const double[::1] wall) noexcept:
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
                if fabs(before - wall[cell]) < fabs(after - wall[cell]):
                    after = before
                before = after
            for k in range(1, gap + 1):
                ranges[(last + k) % beams] = before + (after - before) * k / (gap + 1)
        last = at


cdef inline int voxel_of(float x, float y, float z, float voxel) noexcept nogil:
    if max(fabsf(x), fabsf(y), fabsf(z)) >= (VOXELS // 2 - 1) * voxel:
        return -1
    cdef int a = <int>(x / voxel + VOXELS // 2), b = <int>(y / voxel + VOXELS // 2)
    return (a * VOXELS + b) * VOXELS + <int>(z / voxel + VOXELS // 2)
