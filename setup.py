"""Builds the Cython modules. The rest is declared in pyproject.toml and setup.cfg."""

import os
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build import build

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


class BuildWithoutStaleFiles(build):
    """setuptools would keep, and then install, what it built from sources that have since moved."""

    def run(self) -> None:
        super().run()
        steps = map(self.get_finalized_command, self.get_sub_commands())
        built = {Path(name) for step in steps for name in step.get_outputs()}
        wanted = built.union(*(path.parents for path in built))
        found = Path(self.build_lib, 'oisvm_place').rglob('*')
        for path in sorted(set(found) - wanted, reverse=True):
            path.rmdir() if path.is_dir() else path.unlink()


setup(
    cmdclass={'build': BuildWithoutStaleFiles},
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
