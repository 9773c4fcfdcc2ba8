"""From a camera's image to its room, with a full basis and the geometric check."""

import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from harness import Row, Unavailable, data, race
from parked_camera import PARKED, parked

from oisvm_place import InputError, RoomRecognizer
from oisvm_place.features.export import export_model
from oisvm_place.features.network import new_session

# One model is taught all three places, with as many frames as fill the basis.
TAUGHT = {'emlab/out': 245, 'gardens-point/day_left': 200, 'corridor/ref': 55}
TESTED = ['emlab/back', 'gardens-point/day_right', 'gardens-point/night_right', 'corridor/query']
EACH_TESTED = 40
SCRIPT = 'DINOv2 in ONNX Runtime, float32, 224×224, nearest class token'


def rows():
    taught = [frame for name, count in TAUGHT.items() for frame in drive(name, count)]
    tested = {name: drive(name, EACH_TESTED) for name in TESTED}
    images = [image for frames in tested.values() for _, image in frames]
    with RoomRecognizer('crfh,sift') as rooms:
        ours = taught_to(rooms, taught)
        wrong = errors(ours, tested)
        [seconds] = race(in_turn(ours, images))
        yield Row(work_of(rooms), seconds, note=f'Wrong top labels of {len(images)}: {wrong}')
        yield parked_row(rooms, ours, images)
    with tempfile.TemporaryDirectory() as folder:
        small, whole = Path(folder, 'small.onnx'), Path(folder, 'whole.onnx')
        try:
            export_model(small)
            export_model(whole, quantized=False)
        except InputError as error:
            raise Unavailable(str(error)) from error
        script = nearest_class_token(whole, taught)
        with RoomRecognizer(embedding_model=str(small)) as rooms:
            ours = taught_to(rooms, taught)
            wrong = ' against '.join(errors(side, tested) for side in (ours, script))
            sides = (in_turn(side, images) for side in (ours, script, rooms.extract))
            seconds, theirs, floor = race(*sides, budget=6)
            note = (
                f'Wrong top labels of {len(images)} ({", ".join(TESTED)}): {wrong}; '
                f'our network alone takes {1000 * floor:.1f} ms'
            )
            yield Row(work_of(rooms), seconds, SCRIPT, theirs, 3, note)
            yield parked_row(rooms, ours, images)


def drive(name, count):
    paths = sorted(data(name).glob('*/*.jpg'), key=lambda path: path.name)
    paths = [paths[i] for i in np.linspace(0, len(paths) - 1, count).astype(int)]
    return [
        (f'{Path(name).parent} {path.parent.name}', cv2.resize(cv2.imread(str(path)), (640, 480)))
        for path in paths
    ]


def work_of(rooms):
    cues, size = ','.join(rooms.settings.cues), rooms.teacher.model.size
    return f'640×480 image to room, {cues}, {size} basis vectors'


def taught_to(rooms, taught):
    """Return a call that answers the next frame of a stream at 5 Hz."""
    with rooms.teacher.batch():
        for label, visit in itertools.groupby(taught, lambda frame: frame[0]):
            rooms.teacher.teach([rooms.sample(image) for _, image in visit], label)
    stamps = itertools.count(1, 0.2)
    return lambda image: rooms.observe(image, next(stamps)).top_label


def errors(answer, tested):
    counts = [sum(answer(image) != label for label, image in each) for each in tested.values()]
    return f'{sum(counts)} ({", ".join(map(str, counts))})'


def in_turn(answer, images):
    frames = itertools.cycle(images)
    return lambda: answer(next(frames))


def parked_row(rooms, answer, images):
    """Means count here, since a still view is described again now and then."""
    standing = parked(images[0], 20) * 5
    ours, driving = race(lambda: [*map(answer, standing)], lambda: [*map(answer, images[:20])])
    work = f'`observe` of a parked robot, {",".join(rooms.settings.cues)}'
    return Row(work, ours / len(standing), 'The same, driving', driving / 20, 5, PARKED)


def nearest_class_token(model, taught):
    session = new_session(str(model), 1, ['CPUExecutionProvider'])
    spread = np.float32([58.4, 57.1, 57.4])[:, None, None]

    def token(image):
        blob = cv2.dnn.blobFromImage(image, 1, (224, 224), (123.7, 116.3, 103.5), swapRB=True)
        vector = session.run(['tokens'], {'image': blob / spread})[0][0, 0]
        return vector / np.linalg.norm(vector)

    tokens = np.array([token(image) for _, image in taught])
    return lambda image: taught[(tokens @ token(image)).argmax()][0]
