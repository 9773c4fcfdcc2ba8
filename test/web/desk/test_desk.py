"""What lies behind the desk's page, without a browser."""

import http.client
import json
import shutil
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.cli.main import main
from oisvm_place.errors import InputError
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.labels import Interval, label_at, read_labels
from oisvm_place.recordings.recording import open_recording
from oisvm_place.web.desk.cuts import propose_cuts
from oisvm_place.web.desk.label_file import LabelFile
from oisvm_place.web.desk.stretches import disagreements, stretches, with_answers

ROSBAGS = Path(__file__).parents[3] / 'rosbags'
FRAME = st.integers(0, 49)


@given(st.lists(st.tuples(FRAME, FRAME, st.sampled_from(['', 'a', 'b']))), st.sets(FRAME))
def test_each_frame_is_in_one_stretch_with_the_name_last_put_on_it(edits, cuts):
    stamps, painted = 1.7e9 + np.arange(50) / 5, [''] * 50
    labels = LabelFile(Path('unused'), [])
    for one, other, name in edits:
        first, last = sorted([one, other])
        labels.put([Interval(stamps[first], stamps[last], name)])
        painted[first : last + 1] = [name] * (last + 1 - first)
    shown = stretches(labels.intervals, stamps[sorted(cuts)], (stamps[0], stamps[-1]), 0.2)
    for stamp, name in zip(stamps, painted):
        assert [each.label for each in shown if each.start <= stamp <= each.end] == [name]
        assert (label_at(labels.named, stamp) or '') == name


def test_whatever_somebody_else_wrote_is_copied_before_a_save(tmp_path):
    (path := tmp_path / 'labels.csv').write_text('first')
    labels = LabelFile(path, [])
    for name in 'abc':
        if name == 'c':
            path.write_text('meanwhile')
        labels.put([Interval(1, 2, name)])
        labels.save()
    assert read_labels(path) == [Interval(1, 2, 'c')]
    assert [f.read_text() for f in sorted(tmp_path.glob('*before*'))] == ['first', 'meanwhile']


def test_a_model_that_is_late_at_a_door_or_spells_otherwise_does_not_disagree():
    named = [Interval(0, 5, 'hall'), Interval(5.2, 20, 'lab')]
    answers = [Interval(0, 5.6, 'Hall'), Interval(5.8, 12, 'lab'), Interval(15, 30, 'hall')]
    assert list(disagreements(named, answers)) == [(Interval(15, 20, 'hall'), 'lab')]


def test_a_model_proposes_the_cuts_where_it_knows_the_rooms():
    answers = [Interval(0, 4, 'hall'), Interval(5, 9, 'hall'), Interval(10, 15, 'lab')]
    assert with_answers([3, 12, 20], answers) == [10, 20]


def test_cuts_lie_where_the_place_changes(walk):
    assert propose_cuts(open_recording(walk).frames(), 11.8) == [21 / 5, 41 / 5]


@pytest.mark.parametrize('count', [0, 1, 100])
def test_a_gray_camera_that_stands_still_gets_no_cuts(count, picture):
    noise = np.random.default_rng(0).integers(0, 9, (count, 120, 160), np.uint8)
    frames = [Frame(1 + n / 5, None, None, (picture[..., 0] + noise[n]).copy) for n in range(count)]
    assert propose_cuts(frames, count / 5) == []


def test_a_labels_file_that_cannot_be_read_is_refused_and_left_alone(tmp_path, capsys):
    bag = shutil.copytree(ROSBAGS / 'rooms_test', tmp_path / 'tour')
    (bag / 'labels.csv').write_text(text := 'start,end,label\n0,soon,hall\n')
    assert main(['label', str(bag), '--no-browser']) == 1
    assert 'labels.csv, line 2' in capsys.readouterr().err
    assert (bag / 'labels.csv').read_text() == text


def test_a_video_is_labeled_only_with_the_secret_and_only_as_makes_sense(label, walk, tmp_path):
    path = tmp_path / 'walk.mp4'
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*'mp4v'), 10, (160, 120))
    for frame in open_recording(walk).frames():
        video.write(frame.image)
    video.release()
    link = urlsplit(label(path, '--no-browser').link)

    def post(action, root=link.path, headers=(), **fields):
        connection = http.client.HTTPConnection(link.netloc)
        headers = {'Idempotency-Key': uuid.uuid4().hex, **dict(headers)}
        connection.request('POST', root + action, json.dumps(fields), headers)
        status = connection.getresponse().status
        connection.close()
        return status

    stretch = {'start': 2, 'end': 3.95, 'label': ' küche '}
    assert post('name', '/wrong/', **stretch) == 403
    assert post('name', headers={'Origin': 'http://other.example'}, **stretch) == 403
    for wrong in {'label': ' '}, {'label': 'x' * 999}, {'end': 1}, {'start': 50, 'end': 60}:
        assert post('name', **stretch | wrong) == 400
    assert [post('teach'), post('name', **stretch), post('save')] == [400, 200, 200]
    labels = [frame.label for frame in open_recording(path).frames()]
    assert labels == [None] * 20 + ['küche'] * 20 + [None] * 20


def test_undo_goes_back_to_the_saved_labels_and_no_further():
    labels = LabelFile(Path('unused'), [Interval(0, 9, 'hall')])
    labels.put([Interval(2, 3, 'lab')])
    assert labels.unsaved
    labels.undo()
    assert not labels.unsaved
    with pytest.raises(InputError, match='nothing to undo'):
        labels.undo()
