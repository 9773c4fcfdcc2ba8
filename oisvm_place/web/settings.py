"""Where the page is served."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from oisvm_place.errors import InputError
from oisvm_place.settings import Settings, setting


def port_setting(default: int) -> int:
    return setting(default, "The page's port; 0 takes a free one", low=0, high=65535)


@dataclass(frozen=True)
class WebSettings(Settings):
    web_address: str = setting(
        '127.0.0.1', 'The address that the page listens on; 0.0.0.0 means every network'
    )
    web_port: int = port_setting(0)
    web_url: str = setting('', "The page's address behind a proxy, such as https://robot.example")
    web_timeout: float = setting(
        3.0, 'Seconds of silence after which a browser counts as gone', low=1, high=600
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.web_address.strip():  # To a socket, that would mean every network.
            raise InputError('web_address is empty. Give 127.0.0.1, or 0.0.0.0 for every network.')
        if self.web_url and not _is_origin(self.web_url):
            raise InputError(
                'web_url must be a scheme and a host with no path, such as https://robot.example, '
                f'not {self.web_url!r}.'
            )


def _is_origin(text: str) -> bool:
    try:
        url = urlsplit(text)
        rest = url.path.strip('/') + url.query + url.fragment + (url.username or '')
        return url.scheme in ('http', 'https') and bool(url.hostname) and url.port != 0 and not rest
    except ValueError:
        return False
