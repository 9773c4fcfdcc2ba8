"""The answer to "where am I?"."""

from dataclasses import dataclass, field

CAMERA, POSE = 'camera', 'pose'


@dataclass(frozen=True)
class Room:
    """`label` is empty when the room is unknown."""

    label: str = ''
    confidence: float = 0.0  # The probability that `label` is right; 0 when unknown.
    scores: dict[str, float] = field(default_factory=dict)  # Probabilities, if it is a taught room.
    top_label: str = ''  # The best room for this frame alone, however unfamiliar it looks.
    novelty: float = 1.0  # 0 for a taught view, and 1 for one that is like none.
    unsure: bool = False  # Unknown or in doubt for a while, so a label would help.
    familiarity: float = -1.0  # Of this frame alone: 0 is the limit for unknown.
    source: str = CAMERA  # What `label` rests on: 'camera' or 'pose'.
    camera_label: str = ''  # What `label` would be without any pose.
    lost: bool = False  # The camera keeps contradicting the pose, which is not used.
    well_inside: bool = False  # The pose is sharp and undisputed, and clear of other rooms.
