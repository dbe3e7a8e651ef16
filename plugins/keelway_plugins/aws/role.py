"""A tenant's short-lived STS credentials, and the region of its buckets."""

import json
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from keelway.io import AbstractDataset
from keelway.io.traits import Traits
from keelway.masking import remember_secret
from keelway.tenancy import Tenant, TenantError
from keelway_plugins.aws.clients import client
from keelway_plugins.aws.existing_clients import credential_holders, narrowed
from keelway_plugins.aws.policy import tenant_policy
from keelway_plugins.aws.profile import (
    profile_in_force,
    read_credentials,
    write_credentials,
    write_profile,
)

# An hour is the most that STS grants where one role assumes another.
LIFETIME_SECONDS = 3600
# Often enough that several renewals in a row may fail before the credentials expire.
RENEWAL_SECONDS = 600.0
_LONGEST_POLICY = 2048
# A dataset's settings, in s3fs's spelling and boto3's, as boto3's arguments.
_IDENTITY = {
    "key": "aws_access_key_id",
    "username": "aws_access_key_id",
    "aws_access_key_id": "aws_access_key_id",
    "secret": "aws_secret_access_key",
    "password": "aws_secret_access_key",
    "aws_secret_access_key": "aws_secret_access_key",
    "token": "aws_session_token",
    "aws_session_token": "aws_session_token",
    "profile": "profile",
}
_ROUTE = {"endpoint_url": "endpoint_url", "region_name": "region_name", "verify": "verify"}
_NESTED = ("credentials", "fs_args", "client_kwargs", "storage_options", "dataset", "checkpoint")
logger = logging.getLogger(__name__)


class AwsRole:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._folder: Path | None = None
        self._in_region: set[tuple[str, str | None]] = set()

    def policy(self) -> dict[str, Any]:
        return tenant_policy(self._tenant, os.environ.get("AWS_ENDPOINT_URL"))

    @contextmanager
    def assumed(self) -> Iterator[None]:
        # Found first, so that the client which renews the credentials is not among them.
        holders = credential_holders()
        with ExitStack() as stack:
            # A worker on the run's machine shares the run's profile. One elsewhere makes its own.
            if self._folder is None or not self._folder.is_dir():
                self._folder = stack.enter_context(self._renewed_profile())
            stack.enter_context(profile_in_force(self._folder, self._tenant.region))
            stack.enter_context(narrowed(holders, partial(read_credentials, self._folder)))
            yield

    @contextmanager
    def _renewed_profile(self) -> Iterator[Path]:
        renew = self._renewal()
        ended = threading.Event()

        def keep_renewing(folder: Path) -> None:
            while not ended.wait(RENEWAL_SECONDS):
                try:
                    renew(folder)
                except (TenantError, OSError) as error:
                    logger.warning("%s The credentials in use stay until they expire.", error)

        with tempfile.TemporaryDirectory(prefix="keelway-", ignore_cleanup_errors=True) as name:
            write_profile(Path(name))
            renew(Path(name))
            threading.Thread(target=keep_renewing, args=[Path(name)], daemon=True).start()
            try:
                yield Path(name)
            finally:
                ended.set()

    def _renewal(self) -> Callable[[Path], None]:
        tenant = self._tenant
        # Made before the environment changes, so this client alone keeps the wider credentials.
        sts = client("sts", "A tenant's role_arn", region_name=tenant.region)
        policy = json.dumps(tenant_policy(tenant, sts.meta.endpoint_url), separators=(",", ":"))
        if len(policy) > _LONGEST_POLICY:
            raise TenantError(
                f"The policy of tenant '{tenant.name}' has {len(policy)} characters, and STS takes "
                f"{_LONGEST_POLICY}. Give the tenant fewer prefixes."
            )

        def renew(folder: Path) -> None:
            try:
                granted = sts.assume_role(
                    RoleArn=tenant.role_arn,
                    RoleSessionName=f"keelway-{tenant.name}",
                    Policy=policy,
                    DurationSeconds=LIFETIME_SECONDS,
                )["Credentials"]
            except Exception as error:  # botocore's errors share no base class.
                raise TenantError(
                    f"Tenant '{tenant.name}' cannot assume {tenant.role_arn}: {error}. Check that "
                    "this machine has AWS credentials, and that the role trusts them."
                ) from None
            remember_secret(granted["SecretAccessKey"])
            remember_secret(granted["SessionToken"])
            write_credentials(folder, granted)

        return renew

    def settings_fault(self, settings: object) -> str | None:
        if _client_arguments(settings).keys() & set(_IDENTITY.values()):
            return (
                "it has AWS credentials of its own, which would be used in place of the tenant's "
                "role. Remove them from its entry, or from fsspec's config."
            )
        return None

    def bucket_fault(self, bucket: str, settings: object = None) -> str | None:
        wanted = self._tenant.region
        arguments = {"region_name": wanted} | _client_arguments(settings)
        if wanted and arguments["region_name"] != wanted:
            return (
                f"its settings name the region {arguments['region_name']}, but the tenant's is "
                f"{wanted}. Use ${{tenant:region}}."
            )
        address = bucket, arguments.get("endpoint_url")
        if address in self._in_region:
            return None
        s3 = client("s3", "Checking a bucket's region", **arguments)
        try:
            answer = s3.head_bucket(Bucket=bucket)
        except s3.exceptions.ClientError as error:
            # S3 names the region even to those who may not list the whole bucket.
            answer = error.response
        except Exception as error:  # botocore's errors share no base class.
            return f"the region of bucket '{bucket}' cannot be told: {error}."
        status = answer["ResponseMetadata"]["HTTPStatusCode"]
        # A store that has no regions, as MinIO by default, names none.
        found = answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
        if status == 404:
            return f"there is no bucket '{bucket}'. Create it, or correct the tenants file."
        if wanted and found and found != wanted:
            return (
                f"bucket '{bucket}' is in {found}, but the tenant's region is {wanted}. "
                "Move the data, or correct the tenants file."
            )
        if not found and status not in (200, 403):
            return f"the region of bucket '{bucket}' cannot be told: the store answered {status}."
        self._in_region.add(address)
        return None


def _client_arguments(settings: object) -> dict[str, Any]:
    """What s3fs would make of a dataset's arguments, and of those of the datasets inside it."""
    from fsspec.config import conf  # Slow to import, and `tenant policy` needs none.

    names = _IDENTITY | _ROUTE
    found: dict[str, Any] = {}
    pending = [settings, conf.get("s3")]
    while pending:
        item = pending.pop()
        if isinstance(item, AbstractDataset):
            item = Traits(item).constructor_arguments
        if isinstance(item, tuple):
            pending += item
        elif isinstance(item, Mapping):
            found |= {names[key]: item[key] for key in names if item.get(key) is not None}
            pending += [item.get(key) for key in (*_NESTED, "load_args", "save_args")]
    return found
