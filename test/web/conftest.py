"""Debian's Chromium, driven by Playwright."""

import shutil

import pytest

PATIENCE_MS = 90_000  # Only a failure waits this long, so it can suit a loaded machine.
SIZES = {
    'phone': {'viewport': {'width': 390, 'height': 780}, 'has_touch': True, 'is_mobile': True},
    'desktop': {'viewport': {'width': 1280, 'height': 800}},
}


@pytest.fixture(scope='module')
def browser():
    """Playwright keeps an event loop running on this thread, which no other file may meet."""
    if not (path := shutil.which('chromium')):
        pytest.skip('The page is not tested in a browser, since chromium is not installed')
    playwright = pytest.importorskip('playwright.sync_api')
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        flags = ['--disable-gpu', '--disable-quic', '--no-proxy-server']
        yield driver.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser):
    """Returns a function that opens a link. No page may throw, or ask for anything elsewhere."""
    contexts, faults = [], []

    def open_page(link, size='phone', **options):
        options = {'reduced_motion': 'reduce', **options}  # Or replies would fade unseen.
        contexts.append(browser.new_context(**SIZES[size], **options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        own = link.partition('#')[0], 'blob:', 'data:'
        page.on('pageerror', lambda error: faults.append(error))
        page.on('request', lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
