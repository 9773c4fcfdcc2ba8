import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.errors import InputError
from oisvm_place.labels import clean_label, label_key
from oisvm_place.recordings.csv_text import write_csv
from oisvm_place.recordings.labels import (
    Interval,
    intervals_of,
    label_at,
    read_labels,
    write_labels,
)

CLEAN = [(0.5, 1200.25, 'küche'), (1201.0, 1300.0, 'meeting room')]
SAVED = {
    'plain': 'start,end,label\n0.5,1200.25,küche\n1201,1300,meeting room\n',
    'BOM and CRLF': '\ufeffstart,end,label\r\n0.5,1200.25,küche\r\n1201,1300,meeting room\r\n',
    'semicolons': 'start;end;label\n0,5;1200,25;küche\n1201;1300;meeting room\n',
    'tabs': 'start\tend\tlabel\n0.5\t1200.25\tküche\n1201\t1300\tmeeting room',
    'quoted commas': 'start,end,label\n"0,5","1200,25",küche\n1201,1300,meeting room\n',
    'thousands': 'start;end;label\n0,5;1.200,25;küche\n1 201;1.300,0;meeting room\n',
    'letter case': 'Start, END ,Label\n0.5, 1200.25, küche \n1201,1300,"meeting  room"\n',
    'blank rows': '\nstart,end,label\n,,\n0.5,1200.25,küche\n\n1201,1300,meeting room\n,,\n',
    'a title': 'Tour 3, Monday;;\n;;\nstart;end;label\n0,5;1200,25;küche\n1201;1300;meeting room\n',
    'more columns': 'id,label,end,start,note\n1,küche,1200.25,0.5,x\n2,meeting room,1300,1201\n',
    'out of order': 'start,end,label\n1201,1300,meeting room\n0.5,1200.25,ku\u0308che\n',
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding='utf-8'):
        (tmp_path / 'labels.csv').write_bytes(text.encode(encoding))
        return tmp_path / 'labels.csv'

    return save


@pytest.mark.parametrize('form', SAVED)
def test_a_file_as_a_spreadsheet_saves_it_reads_as_a_clean_one(saved, form):
    assert read_labels(saved(SAVED[form])) == CLEAN


@pytest.mark.parametrize(
    ('rows', 'cause'),
    [
        ('1,5,a\n\n4,6,b', r'line 4: b starts at 4.0, before a on line 2 .* 0.000 to 10.000'),
        ('11,12,b', r'line 2: b from 11.0 to 12.0 misses the recording.* 0.000 to 10.000'),
        ('00:00:00,00:05:00,a', r'line 2: 00:05:00 is far past the end. A spreadsheet'),
        ('5,1,a', 'line 2: the end, 1, is before the start'),
        ('1,5, ', 'line 2: The label is empty'),
        ('1,5', 'line 2: The label is empty'),
        ('1:75,5,a', "line 2: start must be seconds.* not '1:75'"),
        ('1,nan,a', 'line 2: end must be seconds'),
        ('1,"1,200",a', 'line 2: 1,200 may be a fraction or thousands'),
        (f'1,5,{"x" * 201}', 'line 2: 201 characters in a label'),
    ],
)
def test_a_bad_row_is_refused_with_its_line(saved, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(saved(f'start,end,label\n{rows}\n'), span=(0, 10))


def test_a_file_without_a_header_or_in_another_encoding_says_what_to_do(saved):
    with pytest.raises(InputError, match='Put the line start,end,label'):
        read_labels(saved('from,to,room\n1,2,kitchen\n'))
    with pytest.raises(InputError, match='CSV UTF-8'):
        read_labels(saved(SAVED['plain'], 'cp1252'))


def test_spellings_of_one_label_become_the_first(saved):
    path = saved('start,end,label\n1,2,Big  Kitchen\n2,3, big kitchen \n')
    assert [interval.label for interval in read_labels(path)] == ['Big Kitchen'] * 2
    assert label_key('STRASSE ') == label_key('Straße')
    assert label_key('Ｌａｂ　１') == label_key('lab 1')


@pytest.mark.parametrize('text', ['', ' \t', 'a\x00', 'x' * 201])
def test_what_cannot_be_a_label_is_refused(text):
    with pytest.raises(InputError):
        clean_label(text)


@pytest.mark.parametrize(
    'label', ['101', 'küche', 'a, "b"; c', '<b>', '=SUM(A1)', '+1', '-1', '@home', "'=A1", "'s"]
)
def test_a_label_is_no_formula_in_the_file_and_reads_back_as_itself(tmp_path, label):
    path = tmp_path / 'labels.csv'
    write_labels(path, [Interval(1, 2, label)])
    cell = list(csv.reader(path.read_text('utf-8').splitlines()))[1][2]
    assert cell[0] not in '=+-@' and cell.endswith(label)
    assert read_labels(path) == [(1, 2, label)]


def test_negative_numbers_stay_numbers_in_a_table():
    file = io.StringIO()
    write_csv(file, ['=x', 'y'], [[-1.5, '-1.5']])
    assert file.getvalue() == "'=x,y\n-1.5,'-1.5\n"


@given(st.lists(st.sampled_from(['a', 'b', None]), max_size=30), st.floats(1, 2e9))
def test_every_stamp_keeps_its_label_through_a_file(tmp_path, labels, start):
    labeled = [(start + 0.2 * index, label) for index, label in enumerate(labels)]
    write_labels(tmp_path / 'labels.csv', intervals_of(labeled))
    intervals = read_labels(tmp_path / 'labels.csv')
    assert intervals == intervals_of(labeled)
    rounded = [Interval(float(f'{a:.15g}'), float(f'{b:.15g}'), name) for a, b, name in intervals]
    assert [label_at(rounded, stamp) for stamp, _ in labeled] == labels


def test_where_two_intervals_touch_the_later_one_wins():
    intervals = [Interval(1, 2, 'a'), Interval(2, 3, 'b')]
    assert [label_at(intervals, t) for t in (0.9, 1, 2, 3, 3.1)] == [None, 'a', 'b', 'b', None]


def test_a_zero_width_space_is_no_part_of_a_label():
    assert clean_label('\u200bkitchen\ufeff') == 'kitchen'
    with pytest.raises(InputError, match='empty'):
        clean_label('\u200b')


DAY = 1_700_000_000.5


@pytest.mark.parametrize('start', [DAY, 500, 30])
@pytest.mark.parametrize(
    'text',
    [
        'start,end,label\n0,10,kitchen\n65,70.5,hall',
        '0,10,kitchen\n65,70.5,hall',
        '0:00;0:10;kitchen\n1:05;1:10,5;hall',
        'start,end,label\n0,10,kitchen\n1:05,01:10.5,hall',
        'start,end,label\n00:00:00,00:00:10,kitchen\n0:01:05,0:01:10.500,hall',
    ],
)
def test_times_may_count_from_the_start(saved, caplog, text, start):
    expected = [(start, start + 10, 'kitchen'), (start + 65, start + 70.5, 'hall')]
    assert read_labels(saved(text), (start, start + 80)) == expected and not caplog.text


def test_times_that_all_fit_as_header_time_are_header_time(saved):
    assert read_labels(saved('0,10,a\n20,30,b'), (5, 90)) == [(0, 10, 'a'), (20, 30, 'b')]


def test_times_that_may_be_meant_either_way_are_refused(saved):
    with pytest.raises(InputError, match='may be in header time, or in seconds from the start'):
        read_labels(saved('10,50,a\n70,100,b'), (60, 200))


@pytest.mark.parametrize('other', [DAY - 86_400, DAY + 86_400, 0.2])
def test_the_rows_of_other_days_are_left_out_with_a_warning(saved, caplog, other):
    path = saved(f'{other},{other + 5},a\n{DAY},{DAY + 5},b')
    assert read_labels(path, (DAY, DAY + 60)) == [(DAY, DAY + 5, 'b')]
    assert 'line 1: a from' in caplog.text and '1 of the 2 rows are left out' in caplog.text


def test_the_rows_past_the_end_of_a_cut_bag_are_left_out_with_a_warning(saved, caplog):
    assert read_labels(saved('0,10,a\n50,60,b'), (DAY, DAY + 20)) == [(DAY, DAY + 10, 'a')]
    assert 'line 2: b from' in caplog.text
