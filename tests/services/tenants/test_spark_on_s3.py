"""What Spark is told. No JVM starts, since Hadoop's S3 jars are on Maven alone."""

from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

from keelway.errors import DatasetError
from keelway.session import Session
from keelway.tenancy import tenant_in_force
from keelway_plugins.datasets.spark import SparkDataset
from tests.framework.tenancy.projects import project_files
from tests.services.tenants.minio_server import REGION

S3A = "spark.hadoop.fs.s3a."
PIPELINE = """
    from keelway import Node, Pipeline

    def register_pipelines():
        return {"__default__": Pipeline([Node(str, "here", "there")])}
"""
CATALOG = """
    here: {type: spark.SparkDataset, filepath: data/here}
    there: {type: spark.SparkDataset, filepath: "s3://acme-data/prod/there"}
"""


@pytest.fixture
def told(monkeypatch):
    """Gives the properties that a new session would get, beside those of hooks.yml."""
    monkeypatch.setattr(SparkDataset, "_session_needs_s3", False)
    monkeypatch.setattr(SparkSession, "getActiveSession", lambda: None)
    monkeypatch.setattr(SparkSession.Builder, "getOrCreate", lambda builder: builder._options)

    def properties(config):
        monkeypatch.setattr(SparkDataset, "session_config", config)
        return SparkDataset.session()

    return properties


@pytest.fixture(scope="module")
def project(write_files, tmp_path_factory):
    files = project_files("lake", PIPELINE, catalog=CATALOG)
    return write_files(tmp_path_factory.mktemp("lake"), files)


def test_a_dataset_on_s3_brings_the_connector_of_sparks_own_hadoop(told, project):
    catalog = Session.create(project).load_context().catalog
    catalog.get("here")
    assert told({}) == {}

    catalog.get("there")

    own, added = told({"spark.jars.packages": "a:b:1"})["spark.jars.packages"].split(",")
    version = added.removeprefix("org.apache.hadoop:hadoop-aws:")
    assert own == "a:b:1"
    assert Path(pyspark.__path__[0], f"jars/hadoop-client-api-{version}.jar").exists()
    assert "spark.jars.packages" not in told({"spark.jars": "/opt/hadoop-aws-3.jar"})
    assert f"{S3A}aws.credentials.provider" not in told({})


def test_under_a_role_spark_takes_the_roles_profile_and_no_other_keys(
    told, project, minio, tenants
):
    with Session.create(project, tenant="acme") as session, tenant_in_force("acme").credentials():
        session.load_context().catalog.get("there")
        properties = told({})
        with pytest.raises(DatasetError, match="in place of the tenant's role"):
            told({f"{S3A}bucket.acme-data.access.key": "made-up"})

    assert properties[f"{S3A}aws.credentials.provider"].endswith(".ProfileCredentialsProvider")
    assert (properties[f"{S3A}endpoint"], properties[f"{S3A}endpoint.region"]) == (
        minio.url,
        REGION,
    )
