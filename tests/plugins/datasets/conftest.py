from uuid import uuid4

import pytest

from tests.plugins.datasets.places import Place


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
