"""Drives on which the recent run could mislead: long, frequent or early defects, and sway."""

from dataclasses import replace

import numpy as np
import pytest

from oisvm_place.pipes.geometry.recent_run import RecentCenter


def ring(first, scans, depth=0.03):
    return lambda number, _: depth * (first <= number < first + scans)


def step(first, scans, depth=0.04):
    return lambda number, angles: depth * (first <= number < first + scans) * np.cos(angles)


def flagged(states):
    return np.flatnonzero([state.defective for state in states]).tolist()


@pytest.mark.parametrize(('depth', 'scans'), [(0.03, 300), (-0.03, 100)])
def test_meters_of_another_radius_do_not_become_the_pipes(inspector, scene, play, depth, scans):
    states = play(inspector, scene(scans + 190, inward=ring(150, scans, depth), noise=0.003))
    assert flagged(states) == list(range(150, 150 + scans))


def test_three_meters_of_sediment_are_not_water(inspector, scene, play):
    play(inspector, scene(220, water=lambda number: 0.06 * (40 <= number < 190)))
    assert [finding.scans for finding in inspector.findings] == [150]


def test_three_meters_of_a_narrow_gap_are_a_hole(inspector, scene, bump, play):
    play(inspector, scene(220, inward=bump(40, 150, depth=-np.inf)))
    assert [finding.scans for finding in inspector.findings] == [150]


def test_defects_that_change_with_each_scan_are_not_taken_for_noise(inspector, scene, bump, play):
    random = np.random.default_rng(2)
    kinds, hours = random.choice(3, 700, p=[0.6, 0.2, 0.2]), random.uniform(0, 12, 700)
    kinds[:20] = 0

    def inward(number, angles):
        dent = bump(number, 1, hours[number], random.choice([0.028, 0.08]))(number, angles)
        return [0, dent, random.choice([0.025, 0.06])][kinds[number]]

    defective = [state.defective for state in play(inspector, scene(700, inward=inward))]
    assert np.mean(defective == (kinds > 0)) >= 0.995


def test_teaching_from_a_drive_that_starts_in_a_defect_excuses_none(inspector, scene, play):
    names = ['wide'] * 60 + ['healthy'] * 140
    sweeps = scene(200, inward=ring(0, 60, -0.03))
    inspector.teach(replace(sweep, label=name) for sweep, name in zip(sweeps, names))
    play(inspector, scene(inward=ring(60, 10)))
    assert [finding.scans for finding in inspector.findings] == [10]


def test_the_end_of_a_long_step_is_no_second_joint(inspector, scene, play):
    play(inspector, scene(220, inward=step(60, 100, 0.02)))
    assert [finding.start for finding in inspector.findings] == pytest.approx([1.2])


def test_a_fast_robot_sees_a_joint_to_its_end(inspector, scene, play):
    assert flagged(play(inspector, scene(80, inward=step(60, 5), step=0.2))) == [*range(60, 65)]


def test_a_joint_shows_in_a_pipe_taught_as_oval(inspector, scene, play):
    def oval(_, angles):
        return 0.008 * np.cos(2 * angles)

    inspector.teach(replace(sweep, label='healthy') for sweep in scene(300, inward=oval))
    play(inspector, scene(inward=lambda *place: oval(*place) + step(60, 10)(*place)))
    [finding] = inspector.findings
    assert (finding.start, finding.end) == pytest.approx((1.2, 1.38), abs=0.1)


def test_sway_that_gathers_speed_is_no_joint():
    center, random = RecentCenter(0j, 0.0003), np.random.default_rng(0)
    speeds = np.append(np.zeros(300), np.linspace(0, 0.007, 20))
    places = np.cumsum(speeds) + [1, 1j] @ random.normal(0, 0.0005, (2, 320))
    assert not any(center.displacement(place, 0.02, True, True, 0.0003) for place in places)


def test_sway_does_not_make_a_joint_grow():
    center = RecentCenter(0j, 0.0005)
    places = np.append(np.zeros(300), 0.004 + 0.001 * np.arange(20)).astype(complex)
    shifts = [center.displacement(place, 0.02, True, True, 0.0005) for place in places]
    assert np.abs(shifts[300:]) == pytest.approx([0.004] * 20)


def test_a_few_glitches_taught_as_healthy_excuse_no_defect(inspector, scene, bump, play):
    glitches = scene(inward=lambda *place: sum(bump(n, 1)(*place) for n in (30, 60, 90)))
    inspector.teach(replace(sweep, label='healthy') for sweep in glitches)
    play(inspector, scene(inward=bump()))
    assert [finding.scans for finding in inspector.findings] == [10]


@pytest.mark.parametrize(('meters', 'gap'), [(0.02, 5), (0.002, 40)])
def test_clear_defects_a_hand_apart_are_two_findings(inspector, scene, bump, play, meters, gap):
    first, second = bump(30), bump(40 + gap, hours=8)
    play(inspector, scene(inward=lambda *place: first(*place) + second(*place), step=meters))
    assert [finding.clock for finding in inspector.findings] == pytest.approx([2, 8], abs=0.3)
