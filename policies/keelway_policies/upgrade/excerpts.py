"""Shows a project's text without the secrets that may stand in it."""

import difflib
import re

from keelway.masking import MASK, mask
from keelway_policies.secrets import assigned_secrets, shaped_secrets
from keelway_policies.upgrade.lines import is_binary
from keelway_starters.template import File

# The body of a PEM block, whose first line may lie outside the excerpt.
_KEY_BODY = re.compile(r"\s*[A-Za-z0-9+/]{48,}={0,2}\s*")
_LEAD = re.compile(r"""\s*(["']?[\w.-]{1,40}["']?\s*[:=] ?)?""")


def shown(text: str) -> str:
    return "\n".join(map(_shown_line, text.split("\n")))


def file_diff(path: str, old: File | None, new: File | None) -> str:
    names = (f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null")
    header = f"--- {names[0]}\n+++ {names[1]}\n"
    if old and new and old.is_executable != new.is_executable:
        header += f"It {'becomes' if new.is_executable else 'is no longer'} executable.\n"
    contents = [file.content if file else b"" for file in (old, new)]
    if any(map(is_binary, contents)):
        return f"{header}It is a binary file.\n"
    before, after = (content.decode(errors="replace").splitlines() for content in contents)
    lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    return header + "".join(f"{line[0]}{_shown_line(line[1:])}\n" for line in lines)


def _shown_line(line: str) -> str:
    is_secret = any(assigned_secrets(line, is_prose=False)) or any(shaped_secrets(line))
    lead = _LEAD.match(line)
    if lead and (is_secret or _KEY_BODY.fullmatch(line)):
        return lead[0] + MASK
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f]", " ", mask(line))
