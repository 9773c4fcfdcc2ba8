import math

import pytest

from oisvm_place.errors import InputError
from oisvm_place.pipes.results import FINDING_SHAPES
from oisvm_place.pipes.survey.codes import CodeTable

HEADER = 'names,code,description,measure,grade_2,grade_3,grade_4,grade_5\n'


@pytest.fixture
def table(tmp_path):
    def read(text):
        (tmp_path / 'codes.csv').write_bytes(text.encode())
        return CodeTable(tmp_path / 'codes.csv')

    return read


@pytest.mark.parametrize('shape', FINDING_SHAPES)
@pytest.mark.parametrize('depth', [0.05, math.nan])
def test_every_shape_has_a_code_and_a_grade_by_default(finding, shape, depth):
    code, _, grade = CodeTable().coding(finding(shape=shape, depth=depth))
    assert (len(code), grade in range(1, 6)) == (3, True)


def test_a_taught_name_comes_before_the_shape(finding):
    codes = [CodeTable().coding(finding(label=name)).code for name in ('Roots', 'wurzeln')]
    assert codes == ['BBA', 'BBE']


@pytest.mark.parametrize(('ovality', 'grade'), [(1.9, 1), (4.94, 2), (4.96, 3), (12, 4), (30, 5)])
def test_a_grade_starts_at_its_limit(finding, ovality, grade):
    assert CodeTable().coding(finding(shape='deformation', ovality=ovality)).grade == grade


def test_a_table_as_a_spreadsheet_saves_it_replaces_the_default(table, finding):
    codes = table(
        '\ufeffOur codes;;\r\nCode;Names;Measure;Grade 2;Grade 3;Grade 4;Grade 5\r\n;;\r\n'
        'RM; Wurzeln | roots ;Section_lost_percent;0,5;1,5;;2,5\r\n'
    )
    assert codes.coding(finding(label='wurzeln', section_lost=2))[::2] == ('RM', 3)
    assert codes.coding(finding()) == ('', 'Intrusion', None)


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('a,b\n', 'no header'),
        (HEADER, 'no codes'),
        (HEADER + 'a,X,,width,1,2,3,4', 'line 2: measure must be'),
        (HEADER + 'a,X,,depth_mm,1,2,ten,4', 'line 2: grade_4 must be a number'),
        (HEADER + 'a,X,,depth_mm,4,3,2,1', 'line 2: .*rising'),
        (HEADER + 'a,X,,depth_mm,1,5,2,3,4', 'line 2: too many cells'),
        (HEADER + ',X,,depth_mm', 'line 2: .*empty'),
        (HEADER + 'a,X,,depth_mm\nA,Y,,depth_mm', 'line 3: a is in an earlier row'),
    ],
)
def test_a_fault_in_the_table_is_named(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)
