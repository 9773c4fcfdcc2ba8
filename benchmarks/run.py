"""Prints the benchmark as Markdown. Each `bench_<group>.py` here has a generator, `rows()`.

Usage: run.py [GROUP...]

By default it runs all groups but `lifetime`, which alone takes a quarter of an hour.
"""

import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from harness import Row, Unavailable

ONE_THREAD = dict.fromkeys(
    ['OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'MKL_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM'], '1'
)
GROUPS = sorted(path.stem[len('bench_') :] for path in Path(__file__).parent.glob('bench_*.py'))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ''
    scale, unit = (1e6, 'µs') if seconds < 1e-3 else (1e3, 'ms') if seconds < 1 else (1, 's')
    return f'{float(f"{seconds * scale:.3g}"):g} {unit}'


def line(row: Row) -> str:
    ratio = row.theirs / row.ours if row.theirs else None
    target = f'{row.target:g}×' if row.target else ''
    if ratio and row.target and ratio < row.target:
        target += ' missed'
    faster = f'{ratio:,.1f}×' if ratio else ''
    cells = [row.work, duration(row.ours), row.peer, duration(row.theirs), faster, target, row.note]
    return f'| {" | ".join(cells)} |'


def machine() -> str:
    import scipy.linalg  # noqa: F401  (Loads the BLAS that is to be named.)
    from threadpoolctl import threadpool_info

    cpu = re.search(r'model name\s*: (.*)', Path('/proc/cpuinfo').read_text())
    blas = {
        f'{pool["internal_api"]} {pool["version"]} ({pool.get("architecture")})'
        for pool in threadpool_info()
        if pool['user_api'] == 'blas'
    }
    return (
        f'CPU: {cpu[1] if cpu else platform.machine()}, {os.cpu_count()} cores. '
        f'BLAS: {", ".join(sorted(blas)) or "reference"}. Python {platform.python_version()}.'
    )


def run_group(group: str) -> None:
    print(f'\n### {group}\n\n| Work | Ours | Peer | Theirs | Faster | Target | Note |')
    print('|---|--:|---|--:|--:|--:|---|', flush=True)
    try:
        for row in importlib.import_module(f'bench_{group}').rows():
            print(line(row), flush=True)
    except Unavailable as reason:
        print(f'\nThe rest of this group was skipped: {reason}.')


def main(arguments: list[str]) -> int:
    os.environ.update(ONE_THREAD)
    if arguments[:1] == ['--here']:
        run_group(arguments[1])
        return 0
    if unknown := set(arguments) - set(GROUPS):
        sys.exit(f'No group is named {", ".join(unknown)}. There are: {", ".join(GROUPS)}.')
    print(machine(), flush=True)
    # A process for each group, so that one's imports and memory do not weigh on the next.
    groups = arguments or [group for group in GROUPS if group != 'lifetime']
    runs = [subprocess.run([sys.executable, __file__, '--here', group]) for group in groups]
    return int(any(run.returncode for run in runs))


if __name__ == '__main__':
    sys.exit(main(sys.argv[1:]))
