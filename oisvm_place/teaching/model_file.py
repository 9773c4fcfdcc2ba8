import os
from pathlib import Path


def default_model_file(namespace: str, node_name: str) -> Path:
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    return home / 'oisvm_place' / namespace.strip('/') / f'{node_name}.oisvm'
