"""Pipe inspection on simulated drives, beside the profile in NumPy with scikit-learn's `SVC`."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pipe_peer
from harness import Row, race, seconds
from rosbags.highlevel import AnyReader
from sklearn.svm import SVC

from oisvm_place import PipeInspector
from oisvm_place.cli.main import main
from oisvm_place.recordings.labels import label_at, read_labels
from oisvm_place.simulation.pipe import Drive, write_drive

PEER = 'NumPy profile of round pipes, `SVC.predict`; no findings'
BAG_PEER = 'rosbags, NumPy profile, one `SVC.predict`; no odometry, IMU or report'


def rows():
    lessons = list(Drive(900, 2000).sweeps())
    with PipeInspector() as inspector:
        inspector.teach(lessons)
        svc = fitted(lessons)
        for beams, target in ((360, 5), (3600, None)):
            yield scan_to_label(inspector, svc, Drive(901, 500, beams=beams), target)
    yield teaching(lessons[:1000])
    with tempfile.TemporaryDirectory() as name:
        yield from corrections(Path(name))
        yield from commands(Path(name))


def fitted(sweeps):
    features = list(map(pipe_peer.Profiler(), (sweep.scan for sweep in sweeps)))
    return SVC(C=10, gamma='auto').fit(features, [sweep.label for sweep in sweeps])


def scan_to_label(inspector, svc, drive, target):
    sweeps = list(drive.sweeps())

    def observe():
        inspector.restart()
        return [inspector.observe(s.scan, s.stamp, s.pose, s.roll).label for s in sweeps]

    def predict():
        profile = pipe_peer.Profiler()
        return [svc.predict(profile(sweep.scan)[None])[0] for sweep in sweeps]

    ours, theirs = (taken / len(sweeps) for taken in race(observe, predict, budget=2))
    truth = np.array([sweep.label for sweep in sweeps])
    right = [np.mean(truth == side()) for side in (observe, predict)]
    note = 'Simulated; {:.1%} and {:.1%} right, faint edges included'.format(*right)
    return Row(f'Scan to label, {drive.beams:,} beams', ours, PEER, theirs, target, note)


def teaching(sweeps):
    def teach():
        with PipeInspector() as inspector:
            inspector.teach(sweeps)

    ours, theirs = race(teach, lambda: fitted(sweeps))
    return Row(f'Teaching {len(sweeps):,} scans', ours, 'NumPy profile, `SVC.fit`', theirs)


def corrections(folder, taught=5000, size=10, count=30):
    """At the bound on samples, so that each correction also thins out as many as it adds."""
    sweeps = list(Drive(904, taught + size * count).sweeps())
    features = list(map(pipe_peer.Profiler(), (sweep.scan for sweep in sweeps)))
    labels = [sweep.label for sweep in sweeps]
    peer, theirs = SVC(C=10, gamma='auto'), []
    for end in range(taught + size, len(sweeps), 6 * size):
        window = features[end - taught : end], labels[end - taught : end]
        theirs.append(seconds(lambda window=window: peer.fit(*window)))
    for learner in ('lasvm', 'isvm'):
        with PipeInspector(folder / f'{learner}.oisvm', learner=learner) as inspector:
            inspector.teach(sweeps[:taught])
            ours = [
                correction(inspector, sweeps[start : start + size])
                for start in range(taught, len(sweeps), size)
            ]
        work = f'Correcting {size} scans with {taught:,} taught, {learner.upper()}'
        peer_name = '`SVC.fit` on profiles; nothing saved'
        yield Row(work, np.median(ours), peer_name, np.median(theirs), 2, 'Simulated')


def correction(inspector, sweeps):
    for sweep in sweeps:
        inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
    lesson = sweeps[len(sweeps) // 2].label, sweeps[0].stamp, sweeps[-1].stamp
    return seconds(lambda: inspector.correct(*lesson).result())


def commands(folder):
    """Imports are paid for beforehand, on both sides."""
    teach, model = folder / 'teach', folder / 'pipes.oisvm'
    write_drive(teach, 902, scans=1000)
    command('teach', teach, '--model', model)
    command('inspect', teach, '--output', folder / 'out')
    svc = fitted(list(Drive(902, 1000).sweeps()))
    for scans in (1000, 10_000):
        bag = folder / f'drive{scans}'
        write_drive(bag, 903, scans=scans)
        theirs = seconds(lambda bag=bag: plain_evaluate(bag, svc))
        for name, *arguments in (
            ('evaluate', '--test', bag),
            ('inspect', bag, '--output', folder / 'out'),
        ):
            ours = seconds(lambda n=name, a=arguments: command(n, *a, '--model', model))
            yield Row(f'`pipes {name}`, {scans:,} scans', ours, BAG_PEER, theirs, note='Simulated')


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        if main(['pipes', *map(str, arguments)]):
            raise RuntimeError(f'pipes {arguments[0]} failed')


def plain_evaluate(bag, svc):
    intervals, features, truth = read_labels(bag / 'labels.csv'), [], []
    profile = pipe_peer.Profiler()
    with AnyReader([bag]) as reader:
        scans = [each for each in reader.connections if each.topic == '/scan']
        for connection, nanoseconds, raw in reader.messages(scans):
            features.append(profile(reader.deserialize(raw, connection.msgtype)))
            truth.append(label_at(intervals, nanoseconds / 1e9))
    return np.mean(svc.predict(features) == truth)
