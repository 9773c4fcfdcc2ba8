# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""A quick reader for tables of plain numbers: one decimal mark, and no groups of digits."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport isfinite

cpdef enum:
    LABEL = -1
    IGNORED = -2

cdef enum:
    LONGEST_NUMBER = 63
    EXACT_DIGITS = 15  # This many make an exact double, and so does their power of ten.

cdef double[EXACT_DIGITS + 1] TENS = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15]


cdef inline bint is_digit(char c) noexcept:
    return c'0' <= c <= c'9'


cdef inline bint ends_line(char c) noexcept:
    return c == c'\n' or c == c'\r' or c == 0


cdef inline const char* after_spaces(const char* at) noexcept:
    while at[0] == c' ':
        at += 1
    return at


cdef inline const char* read_number(const char* at, char delimiter, char* mark,
                                    double* value) except? NULL:
    """Return where the number ends, or NULL. `mark` is the file's decimal mark, once one is seen."""
    cdef const char* start = at
    cdef unsigned long long whole = 0
    cdef int digits = 0, decimals = 0
    at += at[0] == c'-' or at[0] == c'+'
    while is_digit(at[0]):
        whole, digits, at = 10 * whole + (at[0] - c'0'), digits + 1, at + 1
    if at[0] != delimiter and (at[0] == c'.' or at[0] == c','):
        if mark[0] and mark[0] != at[0]:
            return NULL
        mark[0], at = at[0], at + 1
        while is_digit(at[0]):
            whole, decimals, at = 10 * whole + (at[0] - c'0'), decimals + 1, at + 1
    if digits + decimals <= 0:
        return NULL
    if at[0] == c'e' or at[0] == c'E':
        at += 1 + (at[1] == c'-' or at[1] == c'+')
        if not is_digit(at[0]):
            return NULL
        while is_digit(at[0]):
            at += 1
    elif digits + decimals <= EXACT_DIGITS:
        value[0] = <long long> whole / TENS[decimals] * (-1 if start[0] == c'-' else 1)
        return at
    return at if read_long_number(start, at - start, value) else NULL


cdef bint read_long_number(const char* start, Py_ssize_t length, double* value) except -1:
    cdef char[LONGEST_NUMBER + 1] text
    cdef Py_ssize_t i
    if length > LONGEST_NUMBER:
        return False
    for i in range(length):
        text[i] = c'.' if start[i] == c',' else start[i]
    text[length] = 0
    value[0] = PyOS_string_to_double(text, NULL, NULL)
    return isfinite(value[0]) != 0


cdef class PlainRows:
    """Reads one file's rows. A column's role is its place in a sample, LABEL or IGNORED."""

    cdef char delimiter, mark
    cdef const int[::1] roles

    def __init__(self, delimiter, roles):
        self.delimiter, self.mark, self.roles = delimiter, 0, roles

    def read(self, bytes text, double[:, ::1] samples):
        """Fill `samples` from whole lines, and return each row's label cell.

        The result is None if a cell is empty or not plain, or a row has another width.
        """
        cdef const char* at = <const char*> text
        cdef const char* end = at + len(text)  # A NUL follows.
        cdef const char* cell
        cdef char delimiter = self.delimiter
        cdef const int[::1] roles = self.roles
        cdef bint quoted
        cdef Py_ssize_t column, row = 0
        labels = []
        while True:
            cell = at
            while at[0] == c' ' or at[0] == delimiter:
                at += 1
            if at == end:
                return labels
            if at[0] and ends_line(at[0]):
                at += 1
                continue
            if row == samples.shape[0]:
                return None
            at = cell
            for column in range(roles.shape[0]):
                if column and at[0] != delimiter:
                    return None
                at = after_spaces(at + (column > 0))
                quoted = at[0] == c'"'
                at = cell = at + quoted
                if roles[column] >= 0:
                    at = read_number(at, delimiter, &self.mark, &samples[row, roles[column]])
                else:
                    while not (ends_line(at[0]) or at[0] == c'"'
                               or at[0] == delimiter and not quoted):
                        at += 1
                    if roles[column] == LABEL:
                        labels.append(cell[: at - cell])
                if at == NULL or at == cell or quoted != (at[0] == c'"'):
                    return None
                at = after_spaces(at + quoted)
            while at[0] == c' ' or at[0] == delimiter:
                at += 1
            if not ends_line(at[0]):
                return None
            row += 1
