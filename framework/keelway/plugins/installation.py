"""Where this Keelway came from. It is not on PyPI, so its bare name must never be installed."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from keelway.errors import MissingExtraError


def install_source() -> str | None:
    """The URL that pip installed Keelway from (PEP 610), in a form that pip takes again."""
    import json
    from importlib.metadata import distribution

    recorded = distribution("keelway").read_text("direct_url.json")
    if recorded is None:
        return None
    origin = json.loads(recorded)
    source: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        source += f"#subdirectory={subdirectory}"
    return source


def missing_extra(feature: str, extra: str) -> MissingExtraError:
    """The error to raise where importing one of an extra's libraries failed."""
    import shlex

    requirement = f"keelway[{extra}] @ {install_source() or 'YOUR_KEELWAY_SOURCE'}"
    return MissingExtraError(
        f"{feature} needs Keelway's '{extra}' extra. Run: pip install {shlex.quote(requirement)}"
    )
