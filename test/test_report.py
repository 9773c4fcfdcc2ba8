from html.parser import HTMLParser

from oisvm_place.report import Page

HOSTILE = '<b>"R&D"</b>'


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.texts = set(), []

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.texts += [value for name, value in attributes if name == 'alt']

    def handle_data(self, text):
        self.texts.append(text)


def test_a_users_text_stays_text_in_every_part_of_a_page(tmp_path):
    page = Page('Report')
    page.heading(HOSTILE)
    page.text(HOSTILE)
    page.table([HOSTILE], [[HOSTILE]])
    page.picture(b'', HOSTILE)
    page.save(tmp_path / 'page.html')
    reader = Reader()
    reader.feed((tmp_path / 'page.html').read_text(encoding='utf-8'))
    assert 'b' not in reader.tags
    assert reader.texts.count(HOSTILE) == 6
