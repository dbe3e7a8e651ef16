"""All secrets here are made up."""

import pytest
from click.testing import CliRunner

from keelway.cli.main import cli
from keelway.config.literal_secrets import literal_secrets
from keelway.config.reader import read_yaml


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("prod/credentials.yml", "db: {password: hunter-two}"),
        ("prod/credentials.yml", "db: {phrase: abc}"),
        ("prod/credentials.yml", "db: {pw: '${oc.env:PW,hunter-two}'}"),
        ("base/credentials/db.yaml", "db: {con: 'postgresql://me:hunter-two@${oc.env:HOST}/a'}"),
        ("prod/credentials.yml.bak", "db: {password: hunter-two}"),
        ("prod/vault.yml", "db: {phrase: hunter-two}"),
        ("base/parameters.yml", "db: {password: hunter-two}"),
        ("base/catalog.yml", "db: {credentials: {key: hunter-two}}"),
    ],
)
def test_a_literal_secret_stops_the_package(tmp_path, write_files, monkeypatch, file, content):
    package = f"shipped_{tmp_path.name}"
    files = {
        "pyproject.toml": f"[tool.keelway]\npackage_name = '{package}'",
        f"src/{package}/__init__.py": "",
        f"src/{package}/settings.py": (
            "CONFIG_LOADER_ARGS = {'config_patterns': {'credentials': ['vault*']}}"
        ),
        "conf/local/credentials.yml": "own: {password: hunter-three}",
        f"conf/{file}": content,
    }
    monkeypatch.chdir(write_files(tmp_path, files))
    monkeypatch.syspath_prepend(tmp_path / "src")
    result = CliRunner().invoke(cli, ["package"])
    assert result.exit_code == 1
    assert f"conf/{file}:1: 'db." in result.output
    assert "hunter" not in result.output
    assert "'own." not in result.output
    assert not (tmp_path / "dist").exists()


def test_references_and_what_says_who_or_where_are_no_secrets():
    content = b"""
    db:
      user: etl
      port: 5432
      password: ${oc.env:PW}
      con: postgresql://etl:${oc.env:PW}@db.example.com/sales
      odbc: Server=db;Pwd=${oc.env:PW}
      token: ${oc.env:TOKEN,null}
    lake: {anon: true, token: google_default, client_kwargs: {region_name: eu-west-1}}
    """
    assert list(literal_secrets(read_yaml(content, "f"), is_credentials=True)) == []
