import json
from dataclasses import replace
from pathlib import Path

import pytest

from oisvm_place.cli.main import main
from oisvm_place.rooms.occupancy import write_map
from oisvm_place.simulation.building import Building

TOUR = Path(__file__).parents[2] / 'rosbags/rooms_teach'


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    folder, grid = tmp_path_factory.mktemp('map'), Building().map()
    write_map(grid, folder / 'map.yaml')
    write_map(replace(grid, origin=grid.origin._replace(x=40)), folder / 'other.yaml')
    assert not main(['rooms', 'teach', str(TOUR), '--model', f'{folder}/m', '--cues', 'crfh'])
    return folder


def test_each_room_is_a_feature_of_its_true_size(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert not main(['rooms', 'map', 'm', '--map', 'map.yaml', '--output', 'rooms.geojson'])
    features = json.loads(Path('rooms.geojson').read_text())['features']
    areas = {each['properties']['name']: each['properties']['area'] for each in features}
    true = {name: (e - w) * (n - s) for name, (w, s, e, n) in Building().floors().items()}
    assert areas == pytest.approx(true, rel=0.06)


def test_without_options_it_prints_outlines_around_the_poses(folder, capsys):
    capsys.readouterr()
    assert not main(['rooms', 'map', f'{folder}/m'])
    assert len(json.loads(capsys.readouterr().out)['features']) == 5


def test_evaluate_prints_the_cameras_own_figures_beside_those_with_poses(folder, capsys):
    def evaluated(*more):
        test = TOUR.with_name('rooms_test')
        assert not main(['rooms', 'evaluate', '--model', f'{folder}/m', '--test', str(test), *more])
        return capsys.readouterr().out

    capsys.readouterr()
    here, elsewhere = (
        json.loads(evaluated('--json', '--map', f'{folder}/{name}.yaml'))
        for name in ('map', 'other')
    )
    assert here['published_accuracy'] > 0.97 and here['by_pose'] > 0.97 and not here['lost']
    assert here['camera']['published_accuracy'] == elsewhere['published_accuracy']
    assert elsewhere['by_pose'] == 0
    assert 'with poses  camera alone' in evaluated()


@pytest.mark.parametrize(
    ('arguments', 'words'),
    [
        (['m', '--map', 'other.yaml'], 'not taught on the map other.yaml'),
        (['m', '--map', 'map.png'], 'YAML'),
        (['m', '--output', './m'], 'would overwrite'),
        (['nothing'], 'no model file'),
    ],
)
def test_a_mistake_is_named(folder, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(folder)
    assert main(['rooms', 'map', *arguments]) == 1
    assert words in capsys.readouterr().err
