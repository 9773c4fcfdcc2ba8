"""The settings that the learner sends to its cameras, and what a camera makes of them."""

from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import KeyValue

from oisvm_place import msg
from oisvm_place.errors import InputError
from oisvm_place.features.cues import Extractor
from oisvm_place.features.settings import CueSettings
from oisvm_place.nodes.common.parameters import names_of, part_of
from oisvm_place.nodes.rooms.settings import CameraParameters, LearnerParameters
from oisvm_place.settings import check_names

TOPIC = 'place/camera_settings'
SENT = [*names_of(CueSettings), 'max_rate', 'keep_pictures']
PER_MACHINE = ('embedding_model', 'embedding_threads')


def settings_message(
    settings: LearnerParameters, signature: Mapping[str, str]
) -> msg.CameraSettings:
    return msg.CameraSettings(
        settings=[KeyValue(key=key, value=value) for key, value in settings.as_text(SENT).items()],
        embedding_digest=signature.get('embedding_digest', ''),
    )


def settings_from(message: msg.CameraSettings) -> LearnerParameters:
    return LearnerParameters().changed({each.key: each.value for each in message.settings})


def expected_of_learner(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a camera's `given` parameters that the learner must have too."""
    check_names(given, [*names_of(LearnerParameters), 'more_images'])  # One file serves both nodes.
    return {
        each.name: each.clean(given[each.name])
        for each in LearnerParameters.declared()
        if each.name in given and each.name in SENT and each.name not in PER_MACHINE
    }


def check_agreement(expected: Mapping[str, Any], learner: LearnerParameters) -> None:
    camera = LearnerParameters().changed({'cues': learner.cues, **expected})
    names = [name for name in expected if getattr(camera, name) != getattr(learner, name)]
    if names:
        ours, theirs = (
            ' '.join(f'{name}:={text}' for name, text in side.as_text(names).items())
            for side in (camera, learner)
        )
        raise InputError(
            f'This camera was given {ours}, but the learner has {theirs}. '
            f'Set {" and ".join(names)} on the learner alone; the camera follows it.'
        )


def cue_settings(learner: LearnerParameters, camera: CameraParameters) -> CueSettings:
    own = {name: value for name in PER_MACHINE if (value := getattr(camera, name))}
    return CueSettings(**part_of(vars(learner) | own, CueSettings))


def check_digest(extractor: Extractor, wanted: str) -> None:
    digest = extractor.signature.get('embedding_digest')
    if wanted and digest != wanted:
        model = extractor.settings.embedding_model or 'the exported DINOv2'
        raise InputError(
            f'The learner works with the embedding model of digest {wanted}, but {model} has '
            f"{digest}. Copy the learner's model here, and give its path as embedding_model."
        )
