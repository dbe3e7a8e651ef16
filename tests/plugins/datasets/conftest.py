from pathlib import Path
from uuid import uuid4

import pytest

from keelway.io import AbstractDataset


class Place:
    """A folder, on disk or in a bucket, and the datasets in it."""

    def __init__(self, root, credentials=None):
        self.root = root
        self.access = {"credentials": credentials} if credentials else {}

    def entry(self, type, name, **settings):
        key = "path" if type.startswith("partitions.") else "filepath"
        return {"type": type, key: f"{self.root}/{name}", **self.access, **settings}

    def dataset(self, type, name, load_version=None, save_version=None, **settings):
        entry = self.entry(type, name, **settings)
        return AbstractDataset.from_config("data", entry, load_version, save_version)

    @property
    def fs(self):
        from fsspec.core import url_to_fs

        options = self.access.get("credentials", {})
        return url_to_fs(self.root, use_listings_cache=False, **options)[0]

    def files(self):
        root = self.fs._strip_protocol(self.root)
        return [path.removeprefix(f"{root}/") for path in self.fs.find(root)]

    def read(self, name):
        return self.fs.cat_file(f"{self.root}/{name}")

    def write(self, name, content):
        if "://" not in self.root:
            Path(self.root, name).parent.mkdir(parents=True, exist_ok=True)
        self.fs.pipe_file(f"{self.root}/{name}", content)


@pytest.fixture
def disk(tmp_path):
    return Place((tmp_path / "données [brutes] 1").as_posix())


@pytest.fixture(scope="session")
def shared_bucket(moto_endpoint):
    """One for all tests, since a new S3 client for each would cost more than the test."""
    credentials = {"endpoint_url": moto_endpoint, "key": "moto-key", "secret": "moto-takes-any"}
    place = Place(
        f"s3://{uuid4().hex}", credentials | {"client_kwargs": {"region_name": "eu-west-1"}}
    )
    place.fs.mkdir(place.root)
    return place


@pytest.fixture
def bucket(shared_bucket):
    return Place(f"{shared_bucket.root}/{uuid4().hex}", **shared_bucket.access)


@pytest.fixture
def memory():
    """Stands for the file systems that publish by renaming, such as SFTP and HDFS."""
    return Place(f"memory://{uuid4().hex}")


@pytest.fixture(params=["disk", "bucket", "memory"])
def place(request):
    return request.getfixturevalue(request.param)
