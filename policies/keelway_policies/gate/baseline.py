"""The findings that an old project had when it adopted the gate, which do not block it."""

import json
from collections import Counter
from collections.abc import Iterable

from keelway_policies.errors import CheckError
from keelway_policies.findings import Finding
from keelway_policies.model import ProjectModel

BASELINE = ".keelway-baseline.json"
_VERSION = 1
_FIELDS = ("rule", "path", "subject")


def read_baseline(project: ProjectModel) -> Counter[tuple[str, ...]]:
    """How many findings of each identity are old. It holds no line numbers."""
    source = project.files.read(BASELINE) if project.files.exists(BASELINE) else None
    if source is None:
        return Counter()
    try:
        data = json.loads(source.text)
        if data["version"] > _VERSION:
            raise CheckError(f"{project.root / BASELINE} was written by a newer Keelway.")
        return Counter(tuple(str(entry[key]) for key in _FIELDS) for entry in data["findings"])
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise CheckError(
            f"{project.root / BASELINE} is damaged ({error!r}). Restore it from git, or write it "
            "again with `keelway check --write-baseline`."
        ) from None


def write_baseline(project: ProjectModel, findings: Iterable[Finding]) -> None:
    identities = sorted(finding.identity for finding in findings)
    entries = [dict(zip(_FIELDS, identity, strict=True)) for identity in identities]
    path = project.root / BASELINE
    path.unlink(missing_ok=True)  # It may be a link to some other file.
    path.write_text(json.dumps({"version": _VERSION, "findings": entries}, indent=2) + "\n")
