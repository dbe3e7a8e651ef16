"""The properties with which Spark reaches S3 as the rest of the run does."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keelway.errors import DatasetError
from keelway.tenancy.roles import process_credentials

_S3A = "spark.hadoop.fs.s3a."
_PACKAGES = "spark.jars.packages"
# Unlike Hadoop's own providers, it runs the profile's `credential_process`, and again on expiry.
_PROFILE_PROVIDER = "software.amazon.awssdk.auth.credentials.ProfileCredentialsProvider"
_names_an_identity = re.compile(
    r"fs\.s3a\.(.*\.)?(access\.key|secret\.key|session\.token|credentials\.provider)$"
).search


def with_s3(config: Mapping[str, Any], spark_home: Path) -> dict[str, Any]:
    # A Spark Connect server has its own jars and credentials.
    if config.get("spark.remote") or os.environ.get("SPARK_REMOTE"):
        return dict(config)
    return _route() | dict(config) | _connector(config, spark_home) | _role(config)


def _route() -> dict[str, str]:
    found: dict[str, str] = {}
    if url := os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
        found |= {f"{_S3A}endpoint": url, f"{_S3A}path.style.access": "true"}
    if region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        found[f"{_S3A}endpoint.region"] = region
    return found


def _connector(config: Mapping[str, Any], spark_home: Path) -> dict[str, str]:
    """`hadoop-aws` works only with the Hadoop of exactly its version."""
    jars = " ".join(jar.name for jar in (spark_home / "jars").glob("hadoop-*.jar"))
    hadoop = re.search(r"hadoop-client-api-([\d.]+)\.jar", jars)
    given = f"{jars} {[*config.values()]} {os.environ.get('PYSPARK_SUBMIT_ARGS')}"
    if not hadoop or re.search("hadoop-(aws|cloud)", given):
        return {}
    packages = [config.get(_PACKAGES), f"org.apache.hadoop:hadoop-aws:{hadoop[1]}"]
    return {_PACKAGES: ",".join(filter(None, packages))}


def _role(config: Mapping[str, Any]) -> dict[str, str]:
    if not process_credentials.is_a_tenants:
        return {}
    for key in filter(_names_an_identity, config):
        raise DatasetError(
            f"Spark's '{key}' would be used in place of the tenant's role. Remove it from "
            "hooks.yml or spark.yml."
        )
    return {f"{_S3A}aws.credentials.provider": _PROFILE_PROVIDER}
