"""The manual's examples run, and its links and commands exist."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from oisvm_place.cli.main import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *sorted((ROOT / 'docs').rglob('*.md'))]
each_page = pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r'^```python\n(.*?)^```', page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize('page', list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_python_examples_run(page, tmp_path):
    (tmp_path / 'rosbags').symlink_to(ROOT / 'rosbags')
    program = '\n'.join(examples(page))
    run = subprocess.run([sys.executable, '-c', program], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r'^#+ (.*)', target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r'[^\w -]', '', h.lower()).replace(' ', '-') for h in headings]


def test_every_command_line_is_accepted():
    text = '\n'.join(page.read_text() for page in PAGES).replace('\\\n', ' ')
    lines = re.findall(r'^oisvm-place ([^>|\n]*)', text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        assert parser().parse_args(shlex.split(line, comments=True)).run
