"""From a camera's image to its room, with a full basis and the geometric check."""

import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from harness import Row, Unavailable, data, race
from sklearn.metrics import balanced_accuracy_score

from oisvm_place import InputError, RoomRecognizer
from oisvm_place.features.export import export_model
from oisvm_place.features.network import new_session

TAUGHT, TESTED = 520, 60


def rows():
    taught, tested = drive('emlab/out', TAUGHT), drive('emlab/back', TESTED)
    with RoomRecognizer('crfh,sift') as rooms:
        ours, score = taught_and_scored(rooms, taught, tested)
        [seconds] = race(ours)
        yield Row(work_of(rooms), seconds, note=f'Balanced accuracy {score:.3f}')
    with tempfile.TemporaryDirectory() as folder:
        small, whole = Path(folder, 'small.onnx'), Path(folder, 'whole.onnx')
        try:
            export_model(small)
            export_model(whole, quantized=False)
        except InputError as error:
            raise Unavailable(str(error)) from error
        script = nearest_class_token(whole, taught)
        with RoomRecognizer(embedding_model=str(small)) as rooms:
            ours, score = taught_and_scored(rooms, taught, tested)
            theirs, their_score = scored(script, tested)
            seconds = race(ours, theirs, budget=8)
            note = f'Balanced accuracy {score:.3f} against {their_score:.3f}'
            peer = 'DINOv2 in ONNX Runtime, float32, 224×224, nearest class token'
            yield Row(work_of(rooms), seconds[0], peer, seconds[1], 2.5, note)


def drive(name, count):
    paths = sorted(data(name).glob('*/*.jpg'), key=lambda path: path.name)
    paths = [paths[i] for i in np.linspace(0, len(paths) - 1, count).astype(int)]
    return [(path.parent.name, cv2.resize(cv2.imread(str(path)), (640, 480))) for path in paths]


def work_of(rooms):
    cues, size = ','.join(rooms.settings.cues), rooms.teacher.model.size
    return f'640×480 image to room, {cues}, {size} basis vectors'


def taught_and_scored(rooms, taught, tested):
    with rooms.teacher.batch():
        for label, visit in itertools.groupby(taught, lambda frame: frame[0]):
            rooms.teacher.teach([rooms.sample(image) for _, image in visit], label)
    stamps = itertools.count(1, 0.2)
    return scored(lambda image: rooms.observe(image, next(stamps)).top_label, tested)


def scored(answer, tested):
    """Return a call that answers the next frame, and the accuracy over all of them."""
    labels, images = zip(*tested)
    frames = itertools.cycle(images)
    return lambda: answer(next(frames)), balanced_accuracy_score(labels, list(map(answer, images)))


def nearest_class_token(model, taught):
    session = new_session(str(model), 1, ['CPUExecutionProvider'])
    spread = np.float32([58.4, 57.1, 57.4])[:, None, None]

    def token(image):
        blob = cv2.dnn.blobFromImage(image, 1, (224, 224), (123.7, 116.3, 103.5), swapRB=True)
        vector = session.run(['tokens'], {'image': blob / spread})[0][0, 0]
        return vector / np.linalg.norm(vector)

    tokens = np.array([token(image) for _, image in taught])
    return lambda image: taught[(tokens @ token(image)).argmax()][0]
