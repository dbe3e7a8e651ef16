"""The IAM policy that limits credentials to a tenant's prefixes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from keelway.io.location import Location
from keelway.tenancy import Tenant, TenantError
from keelway.tenancy.destinations import destination

_READ = ["s3:GetObject", "s3:GetObjectVersion"]
_WRITE = ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]


def tenant_policy(tenant: Tenant, endpoint: str | None = None) -> dict[str, Any]:
    """`endpoint` is that of the service that will be given the policy."""
    partition = tenant.role_arn.split(":")[1] if tenant.role_arn else "aws"
    # Stores such as MinIO name themselves in a role's ARN, but not in a bucket's.
    arn = f"arn:{partition if partition.startswith('aws') else 'aws'}:s3:::"
    storage = _on_s3(tenant.storage)
    read_only = _on_s3(tenant.read_only)
    frozen = [inner for inner in read_only if any(outer.contains(inner) for outer in storage)]
    read_only += _on_s3(tenant.own_config)

    def objects(places: list[Location]) -> list[str]:
        keys = [arn + "/".join(place.parts) for place in places]
        # Config may be one archive rather than a folder.
        archives = [key for key in keys if key.endswith((".zip", ".tar.gz", ".tgz", ".tar"))]
        return [f"{key}/*" for key in keys] + archives

    statements = [
        _statement(_READ + _WRITE, objects(storage)),
        _statement(_READ, objects(read_only)),
        _statement(_WRITE, objects(frozen)) | {"Effect": "Deny"},
        *_listings(storage + read_only, arn),
        *(_statement(grant["actions"], grant["resources"]) for grant in tenant.role_allows),
    ]
    if not (statements := [statement for statement in statements if statement["Resource"]]):
        raise TenantError(
            f"Tenant '{tenant.name}' has no storage on S3 and no 'role_allows', so a policy would "
            "allow nothing."
        )
    # MinIO refuses a policy that has AWS's statement about keys.
    is_aws = partition.startswith("aws") and (not endpoint or ".amazonaws.com" in endpoint)
    if is_aws and (storage or read_only):
        statements.append(_keys_through_s3())
    return {"Version": "2012-10-17", "Statement": statements}


def _keys_through_s3() -> dict[str, Any]:
    """For buckets with a customer-managed key. S3 asks only for objects that the rest allows."""
    through_s3 = {"StringLike": {"kms:ViaService": "s3.*.amazonaws.com*"}}
    return _statement(["kms:Decrypt", "kms:GenerateDataKey"], ["*"]) | {"Condition": through_s3}


def _listings(places: list[Location], arn: str) -> list[dict[str, Any]]:
    prefixes = defaultdict(list)
    for bucket, *parts in (place.parts for place in places):
        prefixes[bucket].append("/".join([*parts, "*"]))
    listings = []
    for bucket, patterns in prefixes.items():
        listing = _statement(["s3:ListBucket"], [arn + bucket])
        # Without its slash, the prefix `acme` would list `acme-2` too.
        if "*" not in patterns:
            listing["Condition"] = {"StringLike": {"s3:prefix": patterns}}
        listings.append(listing)
    return [*listings, _statement(["s3:GetBucketLocation"], [arn + name for name in prefixes])]


def _statement(actions: list[str], resources: list[str]) -> dict[str, Any]:
    return {"Effect": "Allow", "Action": actions, "Resource": resources}


def _on_s3(prefixes: Iterable[str]) -> list[Location]:
    return [place for place in map(destination, prefixes) if place.protocol == "s3"]
