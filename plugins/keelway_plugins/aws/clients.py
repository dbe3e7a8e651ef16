"""boto3 clients that give up soon, and that leave boto3's default session alone."""

# boto3 is an extra, so it is imported when a client is first needed.
from typing import Any

from keelway.plugins import missing_extra


def client(service: str, feature: str, *, profile: str | None = None, **arguments: Any) -> Any:
    try:
        import boto3
        from botocore.config import Config
    except ImportError as error:
        raise missing_extra(feature, "s3") from error
    config = Config(connect_timeout=10, read_timeout=30, retries={"total_max_attempts": 3})
    return boto3.Session(profile_name=profile).client(service, config=config, **arguments)
