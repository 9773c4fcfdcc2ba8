import pytest

from oisvm_place.cli.main import main
from oisvm_place.recordings.idol2 import find_sequences
from oisvm_place.recordings.recording import open_recording
from oisvm_place.rooms.occupancy import read_map
from oisvm_place.simulation.building import Building


def test_a_tour_is_written_with_the_rooms_and_size_asked_for(tmp_path):
    options = ['--rooms', '3', '--frames', '30', '--width', '64', '--lighting', 'night']
    assert main(['simulate', 'rooms', str(tmp_path / 'bag'), *options]) == 0
    frames = list(open_recording(tmp_path / 'bag').frames())
    assert len(frames) == 30 and frames[0].image.shape == (48, 64, 3)
    assert {frame.label for frame in frames} == {'corridor', 'kitchen', 'office'}
    grid, true = read_map(tmp_path / 'bag/map.yaml'), Building(3).map()
    assert (grid.cells == true.cells).all() and grid.origin[:3] == pytest.approx(true.origin[:3])


def test_a_drive_is_written_with_the_scans_and_beams_asked_for(tmp_path):
    assert main(['simulate', 'pipe', str(tmp_path / 'bag'), '--scans', '40', '--beams', '90']) == 0
    sweeps = list(open_recording(tmp_path / 'bag').sweeps())
    assert len(sweeps) == 40 and len(sweeps[0].scan.ranges) == 90


def test_a_data_set_has_idol2s_layout_and_is_never_written_over(tmp_path, capsys):
    command = ['simulate', 'idol2', str(tmp_path), '--frames', '15']
    assert main([*command, '--robots', 'min', '--lightings', 'night']) == 0
    sequences = find_sequences(tmp_path)
    assert [sequence[:3] for sequence in sequences] == [('min', 'night', n) for n in (1, 2, 3, 4)]
    frames = list(open_recording(sequences[0].path).frames())
    assert len(frames) == 15 and len({frame.label for frame in frames}) == 5
    assert main(command) == 1
    assert 'is not empty' in capsys.readouterr().err
