"""A real MinIO with one wide user, standing for the machine that runs every tenant."""

import os
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

import boto3

from tests.services.programs import free_port, program, server

REGION = "eu-central-1"
ROOT = "made-up-root", "made-up-root-password"
MACHINE = "made-up-machine", "made-up-machine-password"


class Minio(NamedTuple):
    url: str
    s3: object
    environment: dict

    def read(self, bucket, key):
        return self.s3.get_object(Bucket=bucket, Key=key)["Body"].read().decode()

    def write(self, bucket, key, text):
        self.s3.put_object(Bucket=bucket, Key=key, Body=text.encode())


@contextmanager
def running_minio(folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = {
        "MINIO_ROOT_USER": ROOT[0],
        "MINIO_ROOT_PASSWORD": ROOT[1],
        "MINIO_SITE_REGION": REGION,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    command = [program("minio", tool="minio"), "server", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", folder / "certs", folder / "data"]

    def mc(*arguments):
        subprocess.run(
            [program("mc", tool="minio"), "--config-dir", folder / "mc", *arguments],
            env={**os.environ, "MC_HOST_it": f"http://{':'.join(ROOT)}@127.0.0.1:{port}"},
            check=True,
            timeout=120,
        )

    with server(command, port, folder / "log", env=settings):
        mc("ready", "it")
        mc("admin", "user", "add", "it", *MACHINE)
        mc("admin", "policy", "attach", "it", "readwrite", "--user", MACHINE[0])
        s3 = boto3.Session(*ROOT, region_name=REGION).client("s3", endpoint_url=url)
        environment = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": MACHINE[0],
            "AWS_SECRET_ACCESS_KEY": MACHINE[1],
            "AWS_DEFAULT_REGION": REGION,
            "AWS_CONFIG_FILE": str(folder / "no-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "no-credentials"),
        }
        yield Minio(url, s3, environment)
