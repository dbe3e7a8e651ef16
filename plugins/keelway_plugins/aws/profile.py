"""An AWS profile in a private folder, whose credentials can be replaced while clients use them.

Keys in environment variables are read once. A `credential_process` is asked again before its
answer expires, by boto3, s3fs, Arrow, Polars and the AWS CLI, in this process and its children.
"""

import configparser
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_WIDER_SOURCES = (
    "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
    "AWS_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_CREDENTIAL_EXPIRATION", "AWS_CREDENTIAL_FILE",
    "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)  # fmt: skip
# How the store is reached, as opposed to who reaches it.
_KEPT_SETTINGS = (
    "endpoint_url", "services", "region", "ca_bundle", "s3", "retry_mode", "max_attempts",
    "use_fips_endpoint", "use_dualstack_endpoint",
    "request_checksum_calculation", "response_checksum_validation",
)  # fmt: skip


def write_profile(folder: Path) -> None:
    wider, narrow = configparser.RawConfigParser(), configparser.RawConfigParser()
    wider.read(os.path.expanduser(os.environ.get("AWS_CONFIG_FILE", "~/.aws/config")), "utf-8")
    name = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE") or "default"
    sections = {section.removeprefix("profile "): wider[section] for section in wider.sections()}
    narrow.read_dict({key: item for key, item in sections.items() if key.startswith("services ")})
    narrow["default"] = {
        **{key: value for key, value in sections.get(name, {}).items() if key in _KEPT_SETTINGS},
        "credential_process": f'"{sys.executable}" -I -S "{folder / "credentials.py"}"',
    }
    with open(folder / "config", "w", encoding="utf-8") as file:
        narrow.write(file)
    script = f"print(open({str(folder / 'credentials.json')!r}).read())"
    (folder / "credentials.py").write_text(script, encoding="utf-8")


def write_credentials(folder: Path, granted: dict[str, Any]) -> None:
    answer = {key: granted[key] for key in ("AccessKeyId", "SecretAccessKey", "SessionToken")}
    answer |= {"Version": 1, "Expiration": granted["Expiration"].isoformat()}
    (folder / "next").write_text(json.dumps(answer), encoding="utf-8")
    (folder / "next").replace(folder / "credentials.json")


def read_credentials(folder: Path) -> dict[str, str]:
    """Under the names that botocore's refreshable credentials take."""
    answer = json.loads((folder / "credentials.json").read_bytes())
    return {
        "access_key": answer["AccessKeyId"],
        "secret_key": answer["SecretAccessKey"],
        "token": answer["SessionToken"],
        "expiry_time": answer["Expiration"],
    }


@contextmanager
def profile_in_force(folder: Path, region: str | None) -> Iterator[None]:
    changes: dict[str, str | None] = dict.fromkeys(_WIDER_SOURCES)
    changes |= {"AWS_CONFIG_FILE": str(folder / "config")}
    changes |= {"AWS_SHARED_CREDENTIALS_FILE": str(folder / "none")}
    # A client that knows no `credential_process` would go on to the machine's own role.
    changes |= {"AWS_EC2_METADATA_DISABLED": "true"}
    if region:
        changes |= {"AWS_REGION": region, "AWS_DEFAULT_REGION": region}
    before = {key: os.environ.get(key) for key in changes}
    _switch_to(changes)
    try:
        yield
    finally:
        _switch_to(before)


def _switch_to(variables: dict[str, str | None]) -> None:
    for key, value in variables.items():
        if value is None:
            os.environ.pop(key, None)
        else:
            os.environ[key] = value
    # Both libraries keep clients, with the credentials that they first found.
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None
    if s3fs := sys.modules.get("s3fs"):
        s3fs.S3FileSystem.clear_instance_cache()
