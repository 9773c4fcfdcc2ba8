from scipy.linalg.cython_blas cimport daxpy, ddot


cdef inline double dot(int n, const double* x, const double* y) noexcept nogil:
    cdef int step = 1
    return ddot(&n, <double*>x, &step, <double*>y, &step)


cdef inline void add(int n, double times, const double* x, double* y) noexcept nogil:
    cdef int step = 1
    daxpy(&n, &times, <double*>x, &step, y, &step)


cdef class Rows:
    cdef double C, longest
    cdef double hardness  # C × longest², which is large for a nearly hard margin.
    cdef int n, d, stride
    cdef const double[:, ::1] rows
    cdef const Py_ssize_t[::1] classes
    cdef double[:, ::1] gathered, square
    cdef double[::1] costs  # The price of each sample's error, which is at most C.
    cdef double[::1] first, second
    cdef unsigned char[::1] in_square
    cdef allocate(self, int height, int width)


cdef class ActiveSet:
    cdef Rows p
    cdef Py_ssize_t number
    cdef int count, width, updates
    cdef unsigned char[::1] active
    cdef double[:, ::1] factor
    cdef double target(self, int i) noexcept nogil
    cdef void factorize(self) noexcept nogil
    cdef bint widen(self) noexcept nogil
    cdef bint follow(self, const int* flips, int count) noexcept nogil
    cdef void minimum(self, double* v) noexcept nogil
    cdef double curvature(self, double* step) noexcept nogil


cdef ActiveSet new_active_set(Rows p, Py_ssize_t number, unsigned char[::1] active)
