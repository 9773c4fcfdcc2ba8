"""Teach a robot its rooms from a camera, and pipe defects from a LiDAR, as it drives."""

from oisvm_place._lazy import lazy_names

__getattr__, __all__ = lazy_names(
    __name__,
    {
        'FixedPartitionSVM': 'learners.fixed_partition',
        'ISVM': 'learners.isvm',
        'InputError': 'errors',
        'LASVM': 'learners.lasvm',
        'OISVM': 'learners.oisvm',
        'PipeInspector': 'pipes.inspector',
        'Pose': 'sensors.pose',
        'RoomRecognizer': 'rooms.recognizer',
    },
)
