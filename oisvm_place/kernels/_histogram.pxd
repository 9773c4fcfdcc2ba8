from libc.stdint cimport uint32_t


cdef struct Slot:
    uint32_t bin
    uint32_t count  # Zero marks a free slot.
    uint32_t start


cdef struct Table:
    Slot* slots
    int bits
    Py_ssize_t used


cdef class Counter:
    cdef Table table
    cdef int add(self, const uint32_t* bins, Py_ssize_t n) except -1 nogil
