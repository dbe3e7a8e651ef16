"""Finds secrets by where they stand: in a URL, a connection string, a header or a repr."""

import re
from collections.abc import Iterator

from keelway.masking.names import SECRET_STEMS, is_secret_key

Span = tuple[int, int]

# A user name may hold an '@'. Digits between a ':' and the path are a port.
_PASSWORD = r"""://([^\s/:\['"]{0,256}):(?!\d+[/?;,'"])([^\s@]{0,512})((?:@[^\s@'",]{0,256})*)@"""
_USER_ALONE = r"""(\w{1,16})://([^\s/:@'"?]{1,512})@"""
_ORACLE_PASSWORD = r"jdbc:oracle:\w+:\w+/([^\s@]+)@"
_QUOTED = r"""'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)\""""
_NAME = r"""(?<![\w.-])([\w.-]{1,80})(?: = |=(?!=)|['"]: ?(?=['"]))"""
_VALUE = rf"""{_QUOTED}|\{{([^}}\n]*)\}}(?=;|$)|([^\s&;'"]+)"""
_HEADER = (
    r"""(?i)\b(?:authorization: *(?:bearer|basic|token) +([^\s'"]+)|cookie: *(\w+=[^\n'"]+))"""
)
# In a query or a connection string these are secrets, though a parameter so named is none.
_IN_A_QUERY = r"(?i)(key|sig|[\w-]*signature|[\w-]*credential)"
_STEMS = (*SECRET_STEMS, "sig", "credential")
_NO_VALUE = r"\*\*\*|(None|True|False|null|true|false)\b"


def secret_positions(text: str) -> list[Span]:
    """Where each secret starts and ends. They may overlap."""
    spans = list(_in_urls(text)) if "@" in text else []
    if "=" in text or ":" in text:
        folded = text.lower()
        if any(stem in folded for stem in _STEMS):
            spans += _named(text)
    return spans


def _in_urls(text: str) -> Iterator[Span]:
    for url in re.finditer(_PASSWORD, text):
        if url[2] in ("", "x-oauth-basic") or _looks_like_a_token(url[1]):
            yield url.span(1)
        if url[2]:
            yield url.span(2)
        # A password may hold an '@' too, but in a web address one after a '/' is in the path.
        is_web = text.endswith(("http", "https", "ssh"), 0, url.start())
        if url[3] and not (is_web and "/" in url[3]):
            yield url.start(2), url.end(3)
    for url in re.finditer(_USER_ALONE, text):
        is_token = _looks_like_a_token(url[2]) and not url[1].startswith(("abfs", "wasb", "oci"))
        is_name = re.fullmatch(r"[A-Za-z]{1,12}([.-][A-Za-z]{1,12})?", url[2])
        if is_token or (url[1].startswith("http") and not is_name):
            yield url.span(2)
    if "jdbc:" in text:
        yield from (url.span(1) for url in re.finditer(_ORACLE_PASSWORD, text))


def _looks_like_a_token(user: str) -> bool:
    return len(user) >= 20 and re.fullmatch(r"(?=.*\d)[\w-]+", user) is not None


def _named(text: str) -> Iterator[Span]:
    end = 0
    for name in re.finditer(_NAME, text):
        is_in_query = text.endswith(("?", "&", ";"), 0, name.start())
        is_secret = is_secret_key(name[1]) or (is_in_query and re.fullmatch(_IN_A_QUERY, name[1]))
        if name.start() < end or not is_secret:
            continue
        if value := re.compile(_VALUE).match(text, name.end()):
            start, end = value.span(value.lastindex or 0)
            # With spaces around the '=' and no quotes, it is a line of code.
            is_code = name[0].endswith(" = ") and value[4]
            is_count = name[1] == "pass" and value[0].rstrip(",").isdigit()
            if start < end and not (is_code or is_count or re.match(_NO_VALUE, text[start:end])):
                yield start, end
    yield from (header.span(header.lastindex or 0) for header in re.finditer(_HEADER, text))
