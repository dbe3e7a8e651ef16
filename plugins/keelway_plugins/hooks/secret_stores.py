"""The error of every secret store, and the reading of AWS Secrets Manager."""

from typing import Any

from keelway.errors import KeelwayError
from keelway_plugins.aws.clients import client


class SecretError(KeelwayError):
    """A secret store did not give a secret."""


def read_from_aws(name: str, region: str | None) -> Any:
    if name.startswith("arn:") and name.count(":") > 3:
        region = region or name.split(":")[3]
    try:
        manager = client("secretsmanager", "Secrets Manager", region_name=region)
        return manager.get_secret_value(SecretId=name).get("SecretString")
    except KeelwayError:
        raise
    except Exception as error:  # botocore's errors share no base class.
        raise SecretError(f"Secrets Manager did not give '{name}': {error}") from None
