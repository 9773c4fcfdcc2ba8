"""`pipes inspect` on a long pipe: its time must grow as the length does, and its memory hardly."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import Row

from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.simulation.pipe import Drive
from oisvm_place.simulation.pipe_wall import Pipework

PIECE, STEP = 25, 0.02  # Meters that are simulated and then repeated, and from scan to scan.
MOST_MEGABYTES = 300
# getrusage's peak would include this process's, which a child inherits.
COMMAND = """
import sys, time
from oisvm_place.cli.main import main
import oisvm_place.experiments.pipes, oisvm_place.pipes.survey.folder
start = time.process_time()
assert main(sys.argv[1:]) == 0
peak = next(line for line in open('/proc/self/status') if line.startswith('VmHWM')).split()[1]
print(time.process_time() - start, int(peak) * 1024 / 1e6, file=sys.stderr)
"""


def piece() -> list[Sweep]:
    drive = Drive(1, round(PIECE / STEP), noise=0.003, pipework=Pipework(joints=2.5, ovality=1))
    defects = [defect for defect in drive.defects()[::3] if defect.end < PIECE - 1]
    return list(drive.sweeps(defects, np.arange(0, PIECE, STEP)))


def write_bag(path: Path, sweeps: list[Sweep], meters: int) -> None:
    with BagWriter(path) as bag:
        for lap in range(meters // PIECE):
            for sweep in sweeps:
                pose = sweep.pose._replace(x=sweep.pose.x + lap * PIECE)
                bag.sweep(replace(sweep, stamp=sweep.stamp + lap * len(sweeps) / 10, pose=pose))


def inspect(bag: Path) -> tuple[float, float, int]:
    """Return the processor seconds after the imports, the peak megabytes, and the findings."""
    arguments = ['pipes', 'inspect', bag, '--output', bag.with_suffix('.out'), '--json']
    command = [sys.executable, '-P', '-c', COMMAND, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return seconds, megabytes, json.loads(done.stdout)['findings']


def rows() -> Iterator[Row]:
    sweeps, results = piece(), []
    with tempfile.TemporaryDirectory() as folder:
        for meters in (100, 1000):
            write_bag(bag := Path(folder, str(meters)), sweeps, meters)
            results.append(inspect(bag))
    (short, short_peak, few), (long, peak, many) = results
    yield Row('Survey of 100 m, bag to report', short, note=f'{short_peak:.0f} MB, {few} findings')
    verdict = 'under' if peak < MOST_MEGABYTES else 'missed:'
    note = f'{long / short:.1f} times 100 m; {peak:.0f} MB ({verdict} {MOST_MEGABYTES})'
    yield Row('Survey of 1 km', long, '100 m, 11 times', 11 * short, 1, f'{note}, {many} findings')
