import numpy as np
import pytest

from oisvm_place.recordings.recording import open_recording
from oisvm_place.simulation.pipe import DROPOUT_RATE, KINDS, Defect, Drive, write_drive


def ranges_of(sweeps):
    return np.array([sweep.scan.ranges for sweep in sweeps])


def test_a_drive_has_every_kind_from_barely_visible_to_gross():
    defects = Drive(0, 5000).defects()
    depths = [defect.depth for defect in defects if defect.kind != 'void']
    assert {defect.kind for defect in defects} == set(KINDS)
    assert min(depths) < 0.01 < 0.08 < max(depths)


def test_noise_and_dropouts_are_as_stated():
    exact, noisy = (ranges_of(Drive(3, 100, noise=noise).sweeps([])) for noise in (0, 0.008))
    seen = np.isfinite(noisy)
    assert np.median(np.abs(noisy[seen] - exact[seen])) / 0.6745 == pytest.approx(0.008, rel=0.1)
    assert 1 - seen.mean() == pytest.approx(DROPOUT_RATE, rel=0.2)


@pytest.mark.parametrize(('kind', 'change'), [('intrusion', -0.06), ('hole', 0.06)])
def test_a_defect_moves_the_returns_by_its_depth(kind, change):
    drive, stations = Drive(3, noise=0), np.array([0.5])
    sound, damaged = (
        ranges_of(drive.sweeps(defects, stations))[0]
        for defects in ([], [Defect(kind, 0, 1, 0.06, 1.0, 0.5)])
    )
    seen = np.isfinite(sound)
    moved = damaged[seen] - sound[seen]
    assert np.median(moved[np.abs(moved) > 0.002]) == pytest.approx(change, abs=0.008)


def test_a_bag_holds_the_drive_and_leaves_faint_scans_unlabeled(tmp_path):
    drive = Drive(2, 200, smallest=3)
    write_drive(tmp_path / 'bag', 2, scans=200, smallest=3)
    sweeps = list(open_recording(tmp_path / 'bag').sweeps())
    np.testing.assert_array_equal(ranges_of(sweeps), ranges_of(drive.sweeps()))
    faint = [defect is not None and depth < 0.024 for defect, depth in drive.truth()]
    assert any(faint)
    assert [sweep.label is None for sweep in sweeps] == faint
    assert [sweep.pose.x for sweep in sweeps] == pytest.approx(drive.stations())
