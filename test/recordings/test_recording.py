import subprocess
import sys


def test_only_a_bag_needs_rosbags_and_the_error_says_so(tmp_path):
    (tmp_path / 'a.bag').touch()
    program = (
        'import sys; sys.modules["rosbags"] = None\n'
        'from oisvm_place.recordings import labels, recording, writer\n'
        'recording.open_recording(sys.argv[1])'
    )
    command = [sys.executable, '-P', '-c', program, tmp_path / 'a.bag']
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert 'InputError' in last_line and 'first-robot.md' in last_line
