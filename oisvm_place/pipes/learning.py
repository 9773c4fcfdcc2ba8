"""What a learner is given: the kernel, the solver, and labeled samples."""

from collections.abc import Iterable, Iterator

from oisvm_place.arrays import Floats
from oisvm_place.kernels.base import Kernel
from oisvm_place.kernels.dense import dense_kernel
from oisvm_place.labels import (
    checked_label,
    is_reserved,
)
from oisvm_place.learners.batch_solver import BatchSolver
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.lasvm_solver import LASVMSolver
from oisvm_place.learners.solver import Solver
from oisvm_place.pipes.geometry.profile import FEATURES
from oisvm_place.pipes.geometry.section import RAW_BEAMS
from oisvm_place.pipes.scan_reader import readings
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.items import Sweep
from oisvm_place.teaching.model import ModelSpec


def pipe_kernel(settings: PipeSettings) -> Kernel:
    features = RAW_BEAMS if settings.features == 'raw' else FEATURES
    return dense_kernel(settings.kernel, settings.gamma or 1 / features)


def new_solver(settings: PipeSettings, kernel: Kernel) -> Solver:
    if settings.learner == 'lasvm':
        return LASVMSolver(kernel, settings.C, settings.tau)
    return (ISVMSolver if settings.learner == 'isvm' else BatchSolver)(kernel, settings.C)


def pipe_spec(settings: PipeSettings) -> ModelSpec:
    kernel = pipe_kernel(settings)
    return ModelSpec(
        'pipes',
        kernel,
        lambda: new_solver(settings, kernel),
        signature=settings.as_text(['features']),
        solver=settings.as_text(['learner', 'C', 'kernel', 'gamma', 'tau']),
        with_samples=True,
    )


def lesson_label(text: str | None) -> str | None:
    """Return a label as it is taught. The inspector's own two answers teach nothing."""
    return None if text is None or is_reserved(text) else checked_label(text, 'pipes', [])


def labeled_samples(
    sweeps: Iterable[Sweep], settings: PipeSettings
) -> Iterator[tuple[float, Floats, str]]:
    """Yield the stamp, the feature vector and the label of each labeled scan of one drive."""
    for sweep, reading in readings(sweeps, settings):
        if reading.sample is not None and (label := lesson_label(sweep.label)):
            yield sweep.stamp, reading.sample, label
