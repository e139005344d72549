"""The URL of a database. Its password goes to the driver and nowhere else."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from sesqui.runtime.errors import InputError

FORMS = "sqlite:///file or postgresql://user@host:port/database"
MALFORMED = (
    "the database's URL is malformed, and is not shown as it may hold a password; write "
    "postgresql://user:password@host:port/database?option=value, with any @ / ? & or % in the password percent-encoded"
)
_SCHEME = re.compile(r"(?i)(sqlite|postgresql|postgres)(?:\+\w+)?://")
_HOST = r"(?:\[[\w:.%]+\]|[\w.%-]*)(?::\d+)?"
_SERVER = re.compile(
    r"(?:(?P<user>[^:/?=]*)(?::(?P<password>[^/?]*))?@)?"
    rf"(?P<place>{_HOST}(?:,{_HOST})*(?:/[^@?=]*)?)(?:\?(?P<options>.*))?"
)


@dataclass(frozen=True)
class Address:
    name: str
    """What messages call it."""
    uri: str = field(repr=False)
    file: str | None = None
    """Of an SQLite database."""


def database_address(source: object) -> Address | None:
    """The database that an input names, or None if it names files."""
    inputs = source if isinstance(source, list | tuple) else [source]
    schemes = [scheme for one in inputs if isinstance(one, str) and (scheme := _SCHEME.match(one))]
    if not schemes:
        return None
    if len(inputs) > 1:
        raise InputError("a database must be the only input; join tables with UNION ALL in a query")
    rest = schemes[0].string[schemes[0].end() :]
    return _of_file(rest) if schemes[0][1].lower() == "sqlite" else _of_server(rest)


def _of_file(rest: str) -> Address:
    if not rest.startswith("/") or rest == "/" or "?" in rest:
        raise InputError("name an SQLite database as sqlite:///relative.db or sqlite:////absolute.db, without options")
    path = os.path.expanduser(rest[1:])
    if not os.path.exists(path) and os.path.isfile(rest):
        path = rest
    return Address(f"sqlite://{rest}", f"file://{quote(os.fsencode(os.path.abspath(path)))}?mode=ro", path)


def _of_server(rest: str) -> Address:
    """libpq quotes what it cannot parse, and takes pieces of a raw password for a host. So it gets a clean URL."""
    parts = _SERVER.fullmatch(rest)
    if parts is None:
        raise InputError(MALFORMED)
    options = {"client_encoding": "UTF8", "fallback_application_name": "sesqui"}
    options["connect_timeout"] = os.environ.get("PGCONNECT_TIMEOUT", "10")
    if parts["password"]:
        options["password"] = _encoded(parts["password"])
    for option in filter(None, (parts["options"] or "").split("&")):
        key, equals, value = option.partition("=")
        is_free_text = key in ("user", "password", "sslpassword")
        if not (equals and key.isidentifier()) or ("@" in value and not is_free_text):
            raise InputError(MALFORMED)
        options[key] = _encoded(value) if is_free_text else value
    user = f"{_encoded(parts['user'])}@" if parts["user"] else ""
    name = f"postgresql://{user}{parts['place']}"
    return Address(name, f"{name}?{'&'.join(f'{key}={value}' for key, value in options.items())}")


def _encoded(text: str) -> str:
    return quote(unquote(text, errors="surrogateescape"), safe="", errors="surrogateescape")
