"""What describes the robot survives a restart. What describes one pipe does not."""

import logging

import pytest

from oisvm_place import InputError, PipeInspector, RoomRecognizer
from oisvm_place.simulation.pipe import Drive

MOUNTING = {'blind_sectors': (150, 210), 'up_angle': 90, 'tolerance': 3, 'sensor_faces': 'backward'}


def restarted(path, **given):
    with PipeInspector(path, **given) as inspector:
        return vars(inspector.settings)


@pytest.mark.parametrize('taught', [False, True])
def test_the_mounting_survives_and_is_logged_but_the_pipes_size_is_not(tmp_path, caplog, taught):
    with PipeInspector(tmp_path / 'm', nominal_diameter=0.6, C=5, **MOUNTING) as inspector:
        if taught:
            inspector.teach(Drive(seed=1, scans=60).sweeps())
    with caplog.at_level(logging.INFO):
        settings = restarted(tmp_path / 'm', tolerance=3)
    assert settings.items() >= {**MOUNTING, 'nominal_diameter': 0, 'C': 5 if taught else 10}.items()
    assert 'up_angle:=90.0' in caplog.text and 'tolerance' not in caplog.text


def test_a_mounting_that_is_changed_while_running_or_set_back_is_kept(tmp_path):
    with PipeInspector(tmp_path / 'm', live=True) as inspector:
        inspector.configure(up_angle=45, nominal_diameter=1)
        assert restarted(inspector.backup())['up_angle'] == 45
    restarted(tmp_path / 'm', up_angle=0)
    assert restarted(tmp_path / 'm') == restarted(None)


def test_work_that_failed_leaves_no_setting(tmp_path):
    with pytest.raises(InputError), PipeInspector(tmp_path / 'm', up_angle=45) as inspector:
        inspector.undo()
    assert restarted(tmp_path / 'm')['up_angle'] == 0
    with pytest.raises(InputError):
        PipeInspector(tmp_path / 'new', up_angle='up')
    assert not (tmp_path / 'new').exists()


def test_an_embedding_model_is_found_again_from_any_folder(tmp_path, monkeypatch, picture):
    onnx = pytest.importorskip('onnx')
    graph = 'f (float[1, 3, 4, 4] x) => (float[1, 48] y) { y = Flatten(x) }'
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}'), 'a.onnx')
    with RoomRecognizer('embedding', 'm', embedding_model='a.onnx', embedding_threads=2) as rooms:
        rooms.teach([picture], 'hall')
    monkeypatch.chdir('/')
    with RoomRecognizer(model_file=tmp_path / 'm') as rooms:
        assert rooms.recognize(picture).label == 'hall'
        assert rooms.restored == {'cues': 'embedding', 'embedding_model': str(tmp_path / 'a.onnx')}


def test_rooms_and_pipes_do_not_share_a_file(tmp_path, picture):
    with RoomRecognizer('crfh', tmp_path / 'm') as rooms:
        rooms.teach([picture], 'hall')
    with pytest.raises(InputError, match='holds rooms, not pipes'):
        PipeInspector(tmp_path / 'm')
