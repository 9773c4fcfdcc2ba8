"""A taught sample keeps the scan that it was made from."""

from dataclasses import replace

import numpy as np
import pytest

from oisvm_place import PipeInspector
from oisvm_place.pipes import findings


@pytest.fixture
def sweeps(scene, bump):
    first, second = bump(30), bump(100, hours=8)
    drive = scene(140, inward=lambda *place: first(*place) + second(*place))
    return [replace(sweep, roll=number / 1e4) for number, sweep in enumerate(drive)]


def stored(inspector):
    store = inspector.teacher.store
    taught = store.contents.training_set
    return taught.members, store.raw(taught.ids)


@pytest.mark.parametrize('way', ['interval', 'finding', 'recording'])
def test_the_scan_and_the_pose_read_back_from_the_file(way, sweeps, play, tmp_path):
    root = sweeps[30:40]
    with PipeInspector(tmp_path / 'pipes.oisvm') as inspector:
        if way == 'recording':
            inspector.teach([*sweeps[:30], *(replace(sweep, label='root') for sweep in root)])
        else:
            play(inspector, sweeps)
            interval = {'start': root[0].stamp, 'end': root[-1].stamp}
            inspector.correct('root', **{'finding': 1} if way == 'finding' else interval).result()
    with PipeInspector(tmp_path / 'pipes.oisvm') as inspector:
        members, raws = stored(inspector)
    for sweep, member, raw in zip(root, members, raws, strict=True):
        scan = sweep.scan
        assert member.pose == sweep.pose
        np.testing.assert_array_equal(raw['ranges'], scan.ranges, strict=True)
        header = scan.angle_min, scan.angle_increment, 0.02, 12, sweep.roll, sweep.pose.x
        np.testing.assert_allclose(raw['header'], header)


def test_a_driver_may_reuse_its_array_and_lack_odometry(inspector, sweeps):
    scan = replace(sweeps[0].scan, ranges=np.empty(360, np.float32))
    for sweep in sweeps[:10]:
        scan.ranges[:] = sweep.scan.ranges
        inspector.observe(scan, sweep.stamp)
    inspector.correct('healthy').result()
    for sweep, raw in zip(sweeps[:10], stored(inspector)[1], strict=True):
        np.testing.assert_array_equal(raw['ranges'], sweep.scan.ranges)
        assert np.isnan(raw['header'][4:]).all()


def test_past_their_bound_the_oldest_findings_teach_features(inspector, sweeps, play, monkeypatch):
    monkeypatch.setattr(findings, 'MOST_RAW_BYTES', 15 * 360 * 4)
    play(inspector, sweeps)
    for number in 1, 2:
        inspector.correct('root', finding=number).result()
    assert [raw is not None for raw in stored(inspector)[1]] == [False] * 10 + [True] * 10
