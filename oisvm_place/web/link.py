"""The link to the page, whose path is the secret."""

import fcntl
import io
import os
import re
import secrets
import socket
import struct
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import qrcode

from oisvm_place.web.settings import WebSettings

_SIOCGIFADDR = 0x8915  # Linux's request for an interface's IPv4 address.
_WHITE_ON_BLACK, _PLAIN = '\x1b[97;40m', '\x1b[0m'  # A camera must not depend on the theme.


def new_secret() -> str:
    return secrets.token_hex(16)


def kept_secret(path: Path) -> str:
    """Return the secret in `path`, so that links outlast a restart.

    It is replaced if it is missing or damaged, or if other users could read it.
    """
    with suppress(FileNotFoundError):
        text = path.read_text('ascii', 'replace').strip()
        if re.fullmatch('[0-9a-f]{32}', text) and not path.stat().st_mode & 0o077:
            return text
        path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), 'w') as file:
        file.write(secret := new_secret())
    return secret


def links(settings: WebSettings, address: str, port: int, secret: str) -> list[str]:
    """Return the links to a server that is bound to `address`, the one for a phone first."""
    hosts = [f'[{address}]' if ':' in address else address]
    if ip_address(address).is_unspecified:
        own = _own_addresses() if address == '0.0.0.0' else []
        hosts = own or [socket.gethostname()]
    origins = [settings.web_url.rstrip('/')] if settings.web_url else []
    origins += [f'http://{host}:{port}' for host in hosts]
    return [f'{origin}/{secret}/' for origin in origins]


def qr_code(link: str) -> str:
    """Return `link` as a QR code for a terminal."""
    code, text = qrcode.QRCode(error_correction=qrcode.ERROR_CORRECT_L, border=2), io.StringIO()
    code.add_data(link)
    code.print_ascii(text, invert=True)
    return '\n'.join(f'{_WHITE_ON_BLACK}{line}{_PLAIN}' for line in text.getvalue().splitlines())


def _own_addresses() -> list[str]:
    """Return this computer's IPv4 addresses: wireless ones first, and loopback last."""
    found = {}
    with socket.socket(type=socket.SOCK_DGRAM) as asked:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # It has no address.
                reply = fcntl.ioctl(asked, _SIOCGIFADDR, struct.pack('256s', name.encode()))
                found[name] = socket.inet_ntoa(reply[20:24])
    return [found[name] for name in sorted(found, key=lambda n: (n == 'lo', n[:2] != 'wl'))]
