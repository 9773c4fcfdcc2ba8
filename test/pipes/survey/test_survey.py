import csv
import math
import re
from collections import defaultdict
from dataclasses import astuple
from xml.etree import ElementTree

import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.pipes.results import Feature
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.graphs import graphs
from oisvm_place.pipes.survey.means import MeansByDistance
from oisvm_place.pipes.survey.recorder import SurveyRecorder
from oisvm_place.pipes.survey.report import report_page
from oisvm_place.pipes.survey.summary import warnings
from oisvm_place.pipes.survey.survey import Details
from oisvm_place.pipes.survey.tables import write_tables

TEN_METERS = np.arange(0, 10.001, 0.02)
OUTSIDE = {'label': 'not in a pipe', 'unmeasured': 'The wall is too near.'}


def words(survey):
    html = report_page([survey], CodeTable(), Details()).html()
    return ' '.join(re.sub(r'(?s)<style>.*</style>|<[^>]*>', ' ', html).split())


def test_the_report_says_what_the_scans_cannot_tell(surveyed, finding):
    doubts = 'measure ovality', 'taken from its first meters', 'a pipe of another size'
    assert not any(doubt in words(surveyed(TEN_METERS)) for doubt in doubts)
    lining = finding(end=4, shape='lining', arc=360)
    box = surveyed(TEN_METERS, lambda at: {'shape': 'box', 'ovality': math.nan}, [lining])
    assert all(doubt in words(box) for doubt in doubts)


@pytest.mark.parametrize('seed', range(5))
def test_means_by_distance_are_those_of_the_rows_in_each_bin(seed):
    random = np.random.default_rng(seed)
    distances, values = np.cumsum(random.normal(0, 1, 500)), random.normal(size=(500, 2))
    values[random.random(500) < 0.3, 0] = np.nan
    means = MeansByDistance(0.25, 40, 2)
    for distance, row in zip(distances, values):
        means.add(distance, row)
    rows, origin = means.means()
    bins = defaultdict(list)
    for distance, value in zip(distances, values[:, 0]):
        bins[math.floor((distance - origin) / means.step)] += [value] * math.isfinite(value)
    assert 20 <= len(rows) <= 40
    expected = [np.mean(bins[number]) if bins[number] else np.nan for number in range(len(rows))]
    np.testing.assert_allclose(rows[:, 0], expected)


def test_a_long_drive_keeps_a_bounded_wall_with_depths_in_place(surveyed):
    narrow = {'wall': np.full(180, 0.25)}
    wall = surveyed(np.arange(0, 1000, 0.15), lambda at: narrow if 600 < at < 610 else {}).wall
    inward = wall.origin + wall.step * np.flatnonzero(wall.inward[0] > 0.025)
    assert wall.inward.shape[1] <= 4000
    assert (inward[0], inward[-1]) == pytest.approx((600, 610), abs=0.5)


def test_a_hidden_sector_across_twelve_oclock_is_one_patch(surveyed):
    wall = np.where(np.abs(np.arange(180) - 89.5) > 75, np.nan, 0.3)
    survey = surveyed(TEN_METERS, lambda at: {'wall': wall, 'seen': 83} if 1 <= at < 3 else {})
    [patch] = survey.unseen
    assert astuple(patch) == pytest.approx((1, 3, 'The scanner had no view.', 11, 1), abs=0.05)


def test_limits_are_judged_on_every_scan_and_not_on_the_findings(surveyed):
    failed = {'ovality': 9, 'level': 0.15, 'section_lost': 20}
    text = words(surveyed(TEN_METERS, lambda at: failed if 3.999 < at < 5.999 else {}))
    assert 'Ovality 0.0% 9.0% 4.00 m 5% for 2.00 m' in text
    assert 'Water or silt 0 mm 150 mm 4.00 m 10% of the height for 2.00 m' in text
    assert 'Capacity 100.0% 80.0% 4.00 m 90% for 2.00 m' in text
    assert 'Past a limit: ovality, water or silt, capacity' in text


def test_what_was_not_measured_is_empty_in_the_profile_and_named_in_the_report(surveyed, tmp_path):
    survey = surveyed(TEN_METERS, lambda at: OUTSIDE if at > 5.999 else {})
    write_tables(tmp_path, [survey], CodeTable())
    with (tmp_path / 'profile.csv').open(encoding='utf-8-sig') as file:
        diameters = {row['distance']: row['diameter_mm'] for row in csv.DictReader(file)}
    assert (len(diameters), diameters['5.95'], diameters['6.0']) == (201, '600.0', '')
    assert survey.seen == pytest.approx(60, abs=0.5)
    text = words(survey)
    assert '4.00 m could not be measured' in text
    assert '6.00 to 10.00 m all round The wall is too near.' in text


def test_the_graph_of_a_long_pipe_keeps_a_short_peak_at_its_place_and_height(surveyed):
    survey = surveyed(np.arange(0, 300, 0.05), lambda at: {'ovality': 10 * (225 < at < 225.1)})
    panel = ElementTree.fromstring(graphs(survey)).find('g')
    limit, line, _ = (re.findall(r'[\d.]+', path.get('d')) for path in panel.findall('path')[-3:])
    xs, ys = np.array(line, float).reshape(-1, 2).T
    assert xs[ys.argmin()] / xs.max() == pytest.approx(0.75, abs=0.005)
    assert float(limit[1]) == pytest.approx((ys.min() + ys.max()) / 2, abs=0.2)


def test_even_a_short_stretch_that_showed_no_pipe_is_listed(surveyed):
    [gap] = surveyed(TEN_METERS, lambda at: OUTSIDE if 2.99 < at < 3.11 else {}).unseen
    assert (gap.start, gap.end, gap.cause) == pytest.approx((3, 3.1, 'The wall is too near.'))


def test_the_wall_under_water_is_not_called_seen(surveyed):
    text = words(surveyed(TEN_METERS, lambda _: {'level': 0.15}))
    assert '100% of the wall above water and silt was seen' in text
    assert '0.00 to 10.00 m 4:00 to 8:00 Under water or silt.' in text


def test_a_quantity_that_was_never_measured_is_not_within_its_limit(surveyed):
    text = words(surveyed(TEN_METERS, lambda _: {'ovality': math.nan}))
    assert 'Ovality not measured 5% not known' in text


def test_a_survey_warns_of_a_manholes_rim_only_if_it_passed_one(surveyed):
    manhole = Feature('manhole', 9, 10, 'm', 0, 0)
    for features in [], [manhole]:
        said = warnings(surveyed(TEN_METERS, lambda at: {}, features=features))
        assert any('rim' in each for each in said) == bool(features)


def test_a_second_pass_a_manhole_and_a_fast_robot_leave_nothing_unseen(surveyed):
    there_and_back = [*TEN_METERS[TEN_METERS < 4], 7, *TEN_METERS[::-1]]
    manhole = Feature('manhole', 9, 10, 'm', 0, 0)
    for survey in (
        surveyed(there_and_back),
        surveyed(TEN_METERS[::7]),
        surveyed(TEN_METERS, lambda at: OUTSIDE if at > 9 else {}, features=[manhole]),
    ):
        assert survey.seen == 100
        assert 'could not be measured' not in words(survey)


def test_lost_odometry_is_marked_with_the_findings_in_it(surveyed, finding):
    findings = [finding(4), finding(8, id=2)]
    text = words(surveyed(TEN_METERS, lambda at: {'odometry_lost': 3.01 < at < 5.99}, findings))
    assert 'odometry was lost at 3.00 to 6.00 m for 15 s' in text
    assert '1 about 4.00 to 4.20 m' in text
    assert '2 8.00 to 8.20 m' in text


@pytest.mark.parametrize('clock', ['sensor', 'mounting', 'imu'])
def test_the_report_says_when_the_clock_is_the_sensors_and_names_no_setting(surveyed, clock):
    text = words(surveyed(TEN_METERS, lambda _: {'clock_reference': clock}))
    assert ('relative to the sensor' in text) == (clock == 'sensor')
    assert not [each.name for each in PipeSettings.declared() if '_' in each.name in text]
    assert '_' not in text


def test_each_size_of_pipe_has_its_own_limits(surveyed):
    wide = {'diameter': 0.8, 'width': 0.8, 'height': 0.8}
    text = words(surveyed(TEN_METERS, lambda at: wide if at > 5.999 else {}))
    assert 'Round, 600 mm (0.00 to 6.00 m); Round, 800 mm' in text
    assert 'Past a limit' not in text


def test_a_known_length_moves_every_distance(surveyed, finding):
    joint = Feature('joint', 2, 2, 'm', 0, 0)
    survey = surveyed(TEN_METERS, lambda at: {'ovality': 9 * (at > 5)}, [finding(8)], [joint])
    fitted = survey.fitted(9)
    places = fitted.length, fitted.findings[0].start, fitted.features[0].start
    assert places == pytest.approx((9, 7.2, 1.8))
    distances = fitted.profile.distances
    assert np.diff(distances) == pytest.approx(0.05)
    assert distances[fitted.profile['ovality'] > 5][[0, -1]] == pytest.approx([4.5, 9], abs=0.06)
    assert 'far from the known length' in words(survey.fitted(15))
    for length in (10_000, 0, -9, math.nan):
        with pytest.raises(InputError, match=r'counted 10\.0 m'):
            survey.fitted(length)


def test_a_survey_that_measured_nothing_is_refused_with_the_cause(surveyed):
    with pytest.raises(InputError, match='Nothing was measured in drive.*501.*wall is too near'):
        surveyed(TEN_METERS, lambda _: OUTSIDE)


def test_a_copy_stays_as_it_was_while_the_drive_goes_on(state):
    recorder = SurveyRecorder('drive')
    recorder.add(state(0))
    copy = recorder.copy()
    for later in (state(0, ovality=9, odometry_lost=True), state(5), InputError('Empty.')):
        recorder.add(later)
    survey = copy.survey([], [])
    assert (survey.scans, survey.skipped, survey.lost_odometry) == (1, {}, [])
    assert survey.profile['ovality'].tolist() == [0]
