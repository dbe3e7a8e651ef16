"""A project to deploy, and readers of what `deploy` writes."""

import ast
import itertools

import kubernetes_validate
import yaml
from click.testing import CliRunner

from keelway.cli.main import cli

IMAGE = "registry.example.com/data/sales@sha256:" + "ab" * 32
CHAIN = """
    node(f, "raw", "clean", name="clean", namespace="prepare"),
    node(f, "clean", "features", name="features", namespace="prepare"),
    node(f, "features", "report", name="report"),
"""
TENANTS = """
    acme:
      region: eu-central-1
      storage: [s3://acme-data/prod]
      role_arn: arn:aws:iam::123456789012:role/acme
    Big_Co:
      storage: [s3://bigco-data]
"""
numbers = itertools.count()


def project_writer(tmp_path, write_files):
    """Writes a project, and gives back its package's name."""

    def write(nodes=CHAIN, stored=("raw", "features", "report"), root="s3://bucket", files=()):
        package = f"sales{next(numbers)}"
        catalog = {
            name: {"type": "json.JSONDataset", "filepath": f"{root}/{name}"} for name in stored
        }
        registry = (
            "from keelway import Pipeline, node\ndef f(*inputs): ...\n"
            f"def register_pipelines(): return {{'__default__': Pipeline([{nodes}])}}"
        )
        sources = {
            "pyproject.toml": f"[tool.keelway]\npackage_name = '{package}'",
            f"src/{package}/__init__.py": "",
            f"src/{package}/pipeline_registry.py": registry,
            "conf/base/catalog.yml": yaml.dump(catalog),
            "tenants.yml": TENANTS,
        }
        write_files(tmp_path, sources | dict(files))
        return package

    return write


def deploy(*args, status=0):
    result = CliRunner().invoke(cli, ["deploy", *args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def constants(path):
    assignments = (
        item for item in ast.parse(path.read_text()).body if isinstance(item, ast.Assign)
    )
    return {item.targets[0].id: ast.literal_eval(item.value) for item in assignments}


def manifests(folder):
    """By kind, once each has passed Kubernetes' own schema."""
    found = {}
    for path in sorted(folder.iterdir()):
        for manifest in yaml.safe_load_all(path.read_text()):
            version = kubernetes_validate.utils.latest_version()
            kubernetes_validate.validate(manifest, version, strict=True)
            found[manifest["kind"]] = manifest
    return found
