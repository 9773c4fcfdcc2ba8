# A cdef function that returns `simd_void` is compiled twice on x86-64, for AVX2 and for any CPU,
# and the loader picks one. What it calls must be `inline` to share the gain. `wide_void` adds
# AVX-512, which pays only in long loops.
cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
    #define OISVM_SIMD_VOID __attribute__((target_clones("arch=x86-64-v3", "default"))) void
    #define OISVM_WIDE_VOID __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
    #else
    #define OISVM_SIMD_VOID void
    #define OISVM_WIDE_VOID void
    #endif
    """
    ctypedef void simd_void "OISVM_SIMD_VOID"
    ctypedef void wide_void "OISVM_WIDE_VOID"
