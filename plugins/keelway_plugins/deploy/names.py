"""Names in the alphabets of the orchestrators."""

import re
from hashlib import sha256


def label(text: str, longest: int = 63) -> str:
    """A name for Kubernetes."""
    return _plain(text, "a-z0-9-", longest)


def key(text: str) -> str:
    """The id of a DAG or a task."""
    return _plain(text, "A-Za-z0-9_.-", 200)


def app_name(package_name: str) -> str:
    return label(package_name.replace("_", "-").lower())


def _plain(text: str, allowed: str, longest: int) -> str:
    """A hash keeps apart texts that would merge."""
    cased = text if "A-Z" in allowed else text.lower()
    plain = re.sub(f"[^{allowed}]+", "-", cased).strip("-")
    if plain == text and len(text) <= longest:
        return text
    return f"{plain[: longest - 7]}-{sha256(text.encode()).hexdigest()[:6]}".lstrip("-")
