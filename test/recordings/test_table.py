import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.errors import InputError
from oisvm_place.recordings import table
from oisvm_place.recordings.table import read_table

SAVED = {
    'plain': 'a,b,label\n-1.5,2000,1\n0.25,4,Hole\n5,6,hole\n',
    'no header': '-1.5,2e3,1.0\n0.25,4,Hole\n5,6,hole\n',
    'semicolons': '\ufeffa;b;Class\r\n-1,5;2.000,0;1,0\r\n0,25;4;Hole\r\n;;\r\n5;6;hole\r\n',
    'a title': 'Scans, in mm\n\na\tb\tlabel\n-1.5\t2000\t1\n0.25\t4\tHole\n5\t6\thole\n',
    'label first': 'Label,a,b\n1,-1.5,2000\nHole,0.25,4\nhole,5,6\n',
    'row numbers': ',0,1,label\n0,-1.5,2000,1\n1,0.25,4,Hole\n2,5,6,hole\n',
    'quoted, as R does': '"","a","b","label"\n"1",-1.5,2000,"1"\n"2",.25,4.,"Hole"\n"3",5,6,"hole"',
    'a mark and no header': '\ufeff-1,5; 2000 ;1\r0,25;+4;Hole \r\r5;6;hole\r',
    'trailing commas': 'a,b,label,\n-1.5,2000,1,\n0.25,4,Hole,\n5,6,hole,\n',
}


@pytest.mark.parametrize('form', SAVED)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, form):
    (tmp_path / 't.csv').write_bytes(SAVED[form].encode())
    X, y = read_table(tmp_path / 't.csv')
    assert X.tolist() == [[-1.5, 2000], [0.25, 4], [5, 6]]
    assert y.tolist() == ['1', 'Hole', 'Hole']


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('', 'is not a table'),
        ('a,label\n', 'no rows'),
        ('a,b,label\n1,2,x\n1,n/a,x\n', "line 3: column 2 must be a number, not 'n/a'"),
        ('1,n/a,x\n1,2,x\n', "line 1: column 2 must be a number, not 'n/a'"),
        ('a,b,label\n1,2,x\n1,2,x\n1,x\n', 'line 4: the row fills 2 of the 3 columns'),
        ('a,b,label\n1,2,\n3,4,\n', 'line 2: the row fills 2 of the 3 columns'),
        ('a,b\n1,2.5\n', '2.5 is a measurement, not a label'),
        ('a;label\n1.200;x\n0,5;x\n', '1.200 may be a fraction or thousands'),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / 't.csv').write_text(text)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / 't.csv')


@pytest.mark.parametrize('style', ['{!r}', '{:.0f}', '{:.3f}', '{:.14f}', '{:.15g}', '{:+.18E}'])
@pytest.mark.parametrize('mark', '.,')
def test_plain_numbers_are_rounded_as_python_rounds_them(tmp_path, monkeypatch, style, mark):
    monkeypatch.delattr(table, '_read_any')
    monkeypatch.setattr(table, '_CHUNK', 1000)
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 5)) * 10.0 ** random.integers(-9, 19, (300, 5))
    rows = [list(map(style.format, row)) for row in values.tolist()]
    (tmp_path / 't.csv').write_text(''.join(';'.join(r) + ';x\n' for r in rows).replace('.', mark))
    assert read_table(tmp_path / 't.csv')[0].tolist() == [list(map(float, row)) for row in rows]


ODD_CELLS = ['', ' ', '-', '.', '1e', '1e999', 'nan', '1.200', '1,200', '0,5', '1 200', '1_0', '1x']
ODD_CELLS += ['"', '"7"', '"7" ', '"a;b"', '"a""b"', 'a"b', '"a\nb"', '\0', '\xa0', "'=x", '9' * 70]


@given(
    st.lists(
        st.tuples(st.integers(1, 4), st.integers(0, 3), st.sampled_from(ODD_CELLS)), max_size=2
    ),
    st.sampled_from([['a', 'b', 'label'], ['label', 'a', 'b'], ['', 'a', 'label']]),
    st.sampled_from(',;\t'),
    st.sampled_from(['\n', '\r\n', '\r']),
)
def test_the_quick_reader_agrees_with_the_general_one(
    tmp_path_factory, changes, header, delimiter, line_end
):
    rows = [header, *(['1', '-2.5' if n == 2 else '3', '4', ''] for n in range(4))]
    for row, column, cell in changes:
        rows[row][column] = cell
    path = tmp_path_factory.getbasetemp() / 'odd.csv'
    path.write_bytes(line_end.join(map(delimiter.join, rows)).encode())

    def outcome(read):
        try:
            return [part.tolist() for part in read(path)]
        except InputError as error:
            return str(error)

    assert outcome(read_table) == outcome(lambda p: table._read_any(p, table._find_layout(p)))


def test_a_table_past_the_limit_is_refused_before_its_rows_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr('oisvm_place.recordings.table.MAX_TABLE_CELLS', 99)
    (tmp_path / 't.csv').write_text('1,n/a,x\n' * 50)
    with pytest.raises(InputError, match='100 numbers in .*t.csv is past the limit of 99'):
        read_table(tmp_path / 't.csv')


@pytest.mark.parametrize('name', ['banana', 'satimage', 'optdigits'])
def test_the_real_tables_read_as_numpy_reads_them(data, name):
    path = data / 'tables' / f'{name}.csv'
    X, y = read_table(path)
    expected = np.loadtxt(path, delimiter=',', skiprows=1)
    assert np.array_equal(np.column_stack([X, y.astype(float)]), expected)
