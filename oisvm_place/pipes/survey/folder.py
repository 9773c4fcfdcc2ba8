"""The folder that a client gets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from oisvm_place.files import written_whole
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.report import report_page
from oisvm_place.pipes.survey.survey import Details, Survey
from oisvm_place.pipes.survey.tables import write_tables

REPORT = 'report.html'


def write_folder(
    folder: Path,
    surveys: Sequence[Survey],
    codes: CodeTable,
    details: Details,
    photos: Mapping[str, Mapping[int, bytes]] | None = None,
    notices: Sequence[str] = (),
) -> None:
    """Write the report and its tables, all or none. The rest is as for `report_page`."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(folder) as partial:
        partial.mkdir()
        report_page(surveys, codes, details, photos, notices).save(partial / REPORT)
        write_tables(partial, surveys, codes)
