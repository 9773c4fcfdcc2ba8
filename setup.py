"""Builds the Cython modules. Everything else about the package is in pyproject.toml."""

import os
from pathlib import Path

from setuptools import Extension, setup

# These let the compiler vectorize sums and divisions, and keep NaN and infinity meaningful.
FLAGS = [
    '-O3',
    '-g0',
    '-fno-math-errno',
    '-fno-trapping-math',
    '-fno-signed-zeros',
    '-fassociative-math',
    '-fno-wrapv',
]
HEADERS = [str(path) for path in sorted(Path('oisvm_place').rglob('*.pxd'))]

setup(
    # Jazzy's setuptools and the latest have no spelling of this in common in pyproject.toml.
    license='Apache-2.0',
    ext_modules=[
        Extension(
            '.'.join(source.with_suffix('').parts),
            [str(source)],
            depends=HEADERS,
            extra_compile_args=FLAGS,
        )
        for source in sorted(Path('oisvm_place').rglob('*.pyx'))
    ],
    options={'build_ext': {'parallel': os.cpu_count()}},
)
