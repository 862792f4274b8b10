"""URLs, and the form in which they may be shown or stored."""

import re

_CREDENTIALS = re.compile(r"(?<=://)[^/\s:@]*:[^/\s]*@|(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@")
# In an object store's URL a question mark may be a wildcard, so a query starts with `key=`. Polars
# also quotes it apart from its URL, after the file's name.
_QUERY = re.compile(r"""(?:(https?://[^\s?]*)\?|\?[\w.%-]+=)[^\s"]*[^\s"'),.:]""")


def is_url(path: str) -> bool:
    """Whether a path is remote."""
    return "://" in path


def shown(text: str) -> str:
    """A path or a message, without the password and the signature of any URL in it.

    >>> shown("GET https://ann:secret@host/t.parquet?Signature=abc failed")
    'GET https://host/t.parquet failed'
    >>> shown("abfss://container@account/part-?.parquet")
    'abfss://container@account/part-?.parquet'
    """
    return _QUERY.sub(r"\1", _CREDENTIALS.sub("", text)) if is_url(text) else text
