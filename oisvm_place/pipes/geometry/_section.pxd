cdef enum:
    BINS = 180
    TERMS = 6  # Of the fit: the center's two, growth, the oval's two, and the turn.


cdef class Section:
    cdef float[:, ::1] beams
    cdef int count
    cdef readonly float nearest  # The sensor's least range.
    cdef bint is_round
    cdef float[BINS] reference, shape
    cdef float[BINS] upright  # The cosine between a bin's radius and the wall's normal.
    cdef float[BINS] floor  # How far out the floor is; beyond the wall where there is none.
    cdef float[BINS] means, returns, missing  # Of the beams in each bin. Means are from `shape`.
    cdef float[BINS] smooth, usable
    cdef float[TERMS][BINS] terms
    cdef readonly double radius  # The reference's mean.
    cdef readonly double noise, covered
    cdef public double complex center, oval
    cdef public double growth, turn
    cdef public double roughness  # Of the sound wall, as far as it is known.
    cdef public bint loose_invert  # Silt may raise the invert as a whole, so no fit rests on it.
    cdef double down, floor_distance

    cdef float least_range(self) noexcept nogil
    cdef float expected(self, float u, float v, int* b) noexcept nogil
    cdef void draw_shape(self) noexcept nogil
    cdef void place(self, bint finely) noexcept nogil
    cdef double fit(self, bint freely) noexcept nogil
    cdef void converge(self, bint freely) noexcept nogil
    cdef double cost(self, float cap) noexcept nogil
    cdef bint is_wall(self, int b, float limit) noexcept nogil
    cdef int shore(self, int start, int step, float limit) noexcept nogil


cdef inline int wrap(int b) noexcept nogil:
    return (b + 4 * BINS) % BINS


cdef inline float deviation(const float* values, const float* used, int count) noexcept nogil:
    """Return the deviation of the values that are `used`, were they Gaussian but for outliers.

    It is the mean of the magnitudes below three times that mean, which is 0.753 for a unit one.
    """
    cdef float total, kept, inside, size, cutoff = 1e30
    cdef int i
    for _ in range(6):
        total = kept = 0
        for i in range(count):
            size = max(values[i], -values[i])
            inside = used[i] if size <= cutoff else 0
            total += inside * size
            kept += inside
        cutoff = 3 * total / kept if kept else 0
    return cutoff / <float>(3 * 0.753)
