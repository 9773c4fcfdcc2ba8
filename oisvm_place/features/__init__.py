"""What the learners see of an image or a scan."""

from oisvm_place._lazy import lazy_names

__getattr__, __all__ = lazy_names(
    __name__,
    {
        'CRFH': 'crfh',
        'Embedding': 'network',
        'HarrisLaplace': 'harris_laplace',
        'HarrisLaplaceSift': 'sift',
        'Scan': 'scan',
    },
)
