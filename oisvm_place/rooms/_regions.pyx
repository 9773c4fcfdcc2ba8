# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The floods behind regions.py. Each coarse grid has a rim of blocked cells."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t, uint16_t

cdef enum:
    STRAIGHT = 5  # A step's length. 7 / 5 is close to the root of 2.
    DIAGONAL = 7


cdef inline int32_t _root(int32_t* parents, int32_t basin) noexcept nogil:
    while parents[basin] != basin:
        parents[basin] = parents[parents[basin]]
        basin = parents[basin]
    return basin


def spaces(const uint8_t[:, ::1] clearance, int least_rise):
    """Number the hills of `clearance` that stand `least_rise` above the pass to a higher one.

    Return each cell's number, which is 0 where `clearance` is 0, and each number's height.
    """
    cdef Py_ssize_t width = clearance.shape[1], size = clearance.shape[0] * width
    numbers = np.zeros((clearance.shape[0], width), np.int32)
    heights = np.zeros(size + 1, np.uint8)
    cdef int32_t[:, ::1] numbered = numbers
    cdef uint8_t[::1] peaks = heights
    cdef int32_t[::1] parents = np.zeros(size + 1, np.int32)
    cdef int32_t[::1] order = np.empty(size, np.int32), queue = np.empty(size, np.int32)
    cdef const uint8_t* height = &clearance[0, 0]
    cdef int32_t* basins = &numbered[0, 0]
    cdef Py_ssize_t[4] sides = [-1, 1, -width, width]
    cdef Py_ssize_t[256] starts, heads, tails
    cdef Py_ssize_t cell, beside, at, side, total = 0
    cdef int32_t count = 0, here, there
    cdef int level, lower
    with nogil:
        for level in range(256):
            tails[level] = 0
        for cell in range(size):
            tails[height[cell]] += 1
        for level in range(256):
            starts[level] = total
            total += tails[level]
            heads[level] = tails[level] = starts[level]
        for cell in range(size):
            order[tails[height[cell]]] = cell
            tails[height[cell]] += 1
        for level in range(256):
            tails[level] = starts[level]

        for level in range(255, 0, -1):
            at, total = starts[level], size if level == 255 else starts[level + 1]
            while True:
                if heads[level] == tails[level]:  # What no hill has reached is the top of another.
                    while at < total and basins[order[at]]:
                        at += 1
                    if at == total:
                        break
                    count += 1
                    basins[order[at]] = parents[count] = count
                    peaks[count] = level
                    queue[tails[level]] = order[at]
                    tails[level] += 1
                cell = queue[heads[level]]
                heads[level] += 1
                for side in range(4):
                    beside = cell + sides[side]
                    lower = height[beside]
                    if not lower or basins[beside] == basins[cell]:
                        continue
                    if not basins[beside]:
                        basins[beside] = basins[cell]
                        queue[tails[lower]] = beside
                        tails[lower] += 1
                    elif lower >= level:
                        here = _root(&parents[0], basins[cell])
                        there = _root(&parents[0], basins[beside])
                        if peaks[here] > peaks[there]:
                            here, there = there, here
                        if peaks[here] - level < least_rise:
                            parents[here] = there
        for cell in range(size):
            basins[cell] = _root(&parents[0], basins[cell])
    return numbers, heights[: count + 1].copy()


def nearest_seeds(
    const int32_t[:, ::1] spaces,
    const uint8_t[::1] open_to_all,
    const Py_ssize_t[::1] seeds,
    const double[::1] reaches,
):
    """Give each cell 1 + the index of the seed with the shortest way to it, or 0.

    A way keeps to its seed's space and those `open_to_all`, and is at most its reach in cells.
    """
    cdef Py_ssize_t width = spaces.shape[1], size = spaces.shape[0] * width
    result = np.zeros((spaces.shape[0], width), np.int32)
    cdef int32_t[:, ::1] owned = result
    cdef int32_t* owners = &owned[0, 0]
    cdef const int32_t* space = &spaces[0, 0]
    cdef uint16_t[::1] lengths = np.full(size, 65535, np.uint16)
    # Dijkstra's algorithm with two step lengths needs no heap: a queue for each stays sorted.
    cdef int32_t[:, ::1] queues = np.empty((2, size + 1), np.int32)
    cdef uint16_t[:, ::1] keys = np.empty((2, size + 1), np.uint16)
    cdef Py_ssize_t[2] heads = [0, 0], tails = [0, 0]
    cdef Py_ssize_t[5] sides = [-1, -width, 1, width, -1]
    cdef Py_ssize_t cell, beside, seed, side, kind
    cdef int length, longer
    cdef int32_t home
    with nogil:
        for seed in range(seeds.shape[0]):
            cell = seeds[seed]
            if lengths[cell]:
                queues[0, tails[0]], keys[0, tails[0]] = cell, 0
                tails[0] += 1
            owners[cell], lengths[cell] = seed + 1, 0
        while heads[0] < tails[0] or heads[1] < tails[1]:
            kind = heads[0] == tails[0] or (
                heads[1] < tails[1] and keys[1, heads[1]] < keys[0, heads[0]]
            )
            cell, length = queues[kind, heads[kind]], keys[kind, heads[kind]]
            heads[kind] += 1
            seed = owners[cell] - 1
            if length > lengths[cell] or length >= STRAIGHT * reaches[seed]:
                continue
            home = space[seeds[seed]]
            for kind in range(2):
                longer = length + (DIAGONAL if kind else STRAIGHT)
                for side in range(4):
                    beside = cell + sides[side] + kind * sides[side + 1]
                    if longer >= lengths[beside] or not space[cell + sides[side]]:
                        continue
                    if space[beside] == home or open_to_all[space[beside]]:
                        owners[beside], lengths[beside] = seed + 1, longer
                        queues[kind, tails[kind]], keys[kind, tails[kind]] = beside, longer
                        tails[kind] += 1
    return result


def refined(
    const uint16_t[:, ::1] rooms,
    const int32_t[:, ::1] spaces,
    const uint8_t[:, ::1] free,
    int scale,
    int steps,
):
    """Enlarge `rooms` to the size of `free`, and spread them `steps` cells toward the walls.

    They spread over free cells that lie in no space.
    """
    cdef Py_ssize_t width = free.shape[1], size = free.shape[0] * width
    result = np.zeros((free.shape[0], width), np.uint16)
    cdef uint16_t[:, ::1] fine = result
    cdef uint16_t* room = &fine[0, 0]
    cdef const uint8_t* is_free = &free[0, 0]
    cdef int32_t[::1] queue = np.empty(size, np.int32)
    cdef Py_ssize_t[5] sides = [-1, -width, 1, width, -1]
    cdef Py_ssize_t head = 0, tail = 0, last, at, y, x, row, column, cell, beside, side, kind
    with nogil:
        for y in range(1, rooms.shape[0] - 1):
            for x in range(1, rooms.shape[1] - 1):
                if not rooms[y, x]:
                    continue
                for row in range(y * scale, (y + 1) * scale):
                    for column in range(x * scale, (x + 1) * scale):
                        fine[row, column] = rooms[y, x]
                if spaces[y, x - 1] and spaces[y, x + 1] and spaces[y - 1, x] and spaces[y + 1, x]:
                    continue
                for row in range(y * scale, (y + 1) * scale):
                    for column in range(x * scale, (x + 1) * scale):
                        queue[tail] = row * width + column
                        tail += 1
        for _ in range(steps):
            last = tail
            for kind in range(2):
                for at in range(head, last):
                    cell = queue[at]
                    for side in range(4):
                        beside = cell + sides[side] + kind * sides[side + 1]
                        if room[beside] or not is_free[beside] or not is_free[cell + sides[side]]:
                            continue
                        if not spaces[beside // width // scale, beside % width // scale]:
                            room[beside] = room[cell]
                            queue[tail] = beside
                            tail += 1
            head = last
    return result


def boxes(const uint16_t[:, ::1] rooms, Py_ssize_t count):
    """Return the first and the end row and column of each room from 1 to `count`."""
    result = np.tile(np.array([rooms.shape[0], 0, rooms.shape[1], 0], np.intp), (count + 1, 1))
    cdef Py_ssize_t[:, ::1] box = result
    cdef Py_ssize_t y, x, start, room
    with nogil:
        for y in range(rooms.shape[0]):
            x = 0
            while x < rooms.shape[1]:
                start, room = x, rooms[y, x]
                while x < rooms.shape[1] and rooms[y, x] == room:
                    x += 1
                box[room, 0], box[room, 1] = min(box[room, 0], y), y + 1
                box[room, 2], box[room, 3] = min(box[room, 2], start), max(box[room, 3], x)
    return result[1:]
