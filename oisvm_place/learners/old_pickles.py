"""Lets the estimators that release 0.1 pickled load under today's names.

A pickle names its estimator first, so this module is imported before the old names are needed.
"""

import sys
from types import ModuleType
from typing import Any

from oisvm_place.learners.batch_solver import BatchSolver, FixedPartitionSolver
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.learners.replay_buffer import ReplayBuffer
from oisvm_place.learners.solver import Predictor
from oisvm_place.learners.streaming_lasvm_solver import StreamingLASVMSolver

_ATTRIBUTES = {'machine_': 'solver_', '_reserve': '_replay', '_solver': '_newton'}
_CLASSES: dict[str, dict[str, type]] = {
    'isvm_machine': {'ISVMMachine': ISVMSolver},
    'lasvm_machine': {'LASVMMachine': StreamingLASVMSolver},
    'libsvm_machine': {'BatchMachine': BatchSolver, 'FixedPartitionMachine': FixedPartitionSolver},
    'machine': {'Predictor': Predictor},
    'oisvm_machine': {'OISVMMachine': OISVMSolver},
    'reserve': {'Reserve': ReplayBuffer},
}


def renamed(state: dict[str, Any]) -> dict[str, Any]:
    """Return a pickled object's attributes under today's names."""
    return {_ATTRIBUTES.get(name, name): value for name, value in state.items()}


def _loading_as(today: type) -> type:
    """Return a class whose objects turn into `today`'s as they are unpickled."""

    def set_state(self: Any, state: dict[str, Any]) -> None:
        object.__setattr__(self, '__class__', today)
        vars(self).update(renamed(state))

    return type(today.__name__, (today,), {'__setstate__': set_state})


for _name, _classes in _CLASSES.items():
    _module = ModuleType(f'{__package__}.{_name}')
    vars(_module).update({old: _loading_as(today) for old, today in _classes.items()})
    sys.modules[_module.__name__] = _module
