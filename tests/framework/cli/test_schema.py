"""Each schema gives the verdict of the file's real reader."""

import json
from dataclasses import fields
from functools import cache
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

import keelway_starters
from keelway import DataCatalog, Pipeline
from keelway.cli.commands.run.flags import run
from keelway.cli.commands.run.flags_file import defaults_from
from keelway.config import OmegaConfigLoader
from keelway.config.reader import read_yaml
from keelway.errors import KeelwayError
from keelway.schemas import schema_names, schema_of
from keelway.session.hooks import approved_hooks
from keelway.session.run.retries import read_retries
from keelway.tenancy.tenants_file import read_tenants
from keelway.validation import ValidatorSpec
from keelway_plugins.deploy.settings import Source, read_settings
from keelway_policies.policy import load_policy

TEMPLATES = Path(keelway_starters.__file__).with_name("templates")
CSV = "type: pandas.CSVDataset, filepath: a.csv"
READERS = {
    "catalog": lambda file: DataCatalog.from_config(config(file)["catalog"]).values(),
    "deploy": lambda file: read_settings([Source(yaml.safe_load(file.read_text()), str)]),
    "hooks": lambda file: [hook.build() for hook in approved_hooks(config(file))],
    "policy": lambda file: load_policy(str(file)),
    "retries": lambda file: read_retries(config(file), Pipeline([])),
    "run": lambda file: defaults_from(str(file), run),
    "tenants": read_tenants,
}
TENANT = """acme: {storage: [s3://acme], region: eu-west-1, read_only: s3://all, conf_source: c,
    role_arn: 'arn:aws:iam::1:role/a', role_allows: [{actions: [a], resources: [b]}], id: t1,
    allow_unknown_locations: true, labels: {ring: 1}, params: {a: 1}, conf_overlay: o,
    deploy: {retries: 1}, max_runs: 2, late_after: 2d}"""
CASES = [
    ("catalog", f"_csv: {{x: true}}\na: {{{CSV}, versioned: '${{_csv.x}}', metadata: {{}}}}", True),
    ("catalog", f"a: {{{CSV}, validator: {{class: a.B, quarantine: b, max_bad: 5%}}}}", True),
    ("catalog", f"a: {{{CSV}, validator: {{class: a.B, quarantine: b, max_bad: 0.5}}}}", False),
    ("catalog", f"a: {{{CSV}, validator: {{class: a.B, severity: loud}}}}", False),
    ("catalog", f"a: {{{CSV}, load_arg: {{}}}}", False),
    ("catalog", f"a: {{{CSV}, versioned: 'false'}}", False),
    ("catalog", "a: {type: pandas.CSVDataset}", False),
    ("catalog", "a: {type: MemoryDataset, versioned: true}", False),
    (
        "catalog",
        "a: {type: pandas.SQLQueryDataset, sql: a, reads: [], credentials: {con: 'sqlite://'}}",
        True,
    ),
    ("catalog", "a: {filepath: a.csv}", False),
    ("deploy", "{schedule: '@daily', retries: 2, memory: null, cpu: 0.5}", True),
    ("deploy", "retries: many", False),
    ("deploy", "shedule: '@daily'", False),
    ("hooks", "{run_contract: {wait: 1}, mlflow: false, other: false}", True),
    ("hooks", "run_contract: {pth: a}", False),
    ("hooks", "run_contrat: {}", False),
    ("policy", "{version: 1, profile: strict, rules: null}", True),
    ("policy", "{version: 1, rules: 3}", False),
    ("retries", "{tags: {net: {attempts: 3, delay: 0.5}}, nodes: null}", True),
    ("retries", "tags: {net: {attempts: 0}}", False),
    ("retries", "tags: {net: {delay: 1}}", False),
    ("retries", "tag: {}", False),
    ("run", "run: {stale-only: true, to_nodes: [a]}", True),
    ("run", "run: {stale: true}", False),
    ("tenants", f"_version: 1\n{TENANT}", True),
    ("tenants", "acme: {region: eu-west-1}", False),
    ("tenants", "acme: {storage: s3://acme, max_runs: 0}", False),
    ("tenants", "a b: {storage: s3://acme}", False),
]


def config(file):
    return OmegaConfigLoader(file.parent)


@cache
def checker(name):
    return Draft202012Validator(json.loads(json.dumps(schema_of(name))))


@pytest.mark.parametrize(("name", "text", "is_right"), CASES)
def test_a_schema_agrees_with_the_reader(tmp_path, name, text, is_right):
    (file := tmp_path / f"{name}.yml").write_text(text)
    assert checker(name).is_valid(yaml.safe_load(text)) is is_right
    if is_right:
        READERS[name](file)
    else:
        with pytest.raises(KeelwayError):
            READERS[name](file)


def test_the_catalog_schema_has_every_setting_of_a_validator():
    entry = schema_of("catalog")["additionalProperties"]["else"]
    settings = entry["properties"]["validator"]["anyOf"][1]["properties"]
    assert set(settings) == {it.name.removesuffix("_path") for it in fields(ValidatorSpec)}


def test_the_starters_own_files_fit_their_schemas():
    files = [
        (name, file)
        for name in ("starter", "hooks", "tenants", "prompts")
        for file in TEMPLATES.rglob(f"{name}*.yml")
        if "{{" not in file.read_text()
    ]
    assert len(files) > 8
    for name, file in files:
        checker(name).validate(read_yaml(file.read_bytes(), str(file)).data)


def test_write_saves_each_schema_that_a_starter_points_at(keelway, tmp_path):
    keelway("schema", "--write", cwd=tmp_path)
    settings = [json.loads(it.read_text()) for it in TEMPLATES.rglob(".vscode/settings.json")]
    paths = {path for it in settings for path in it["yaml.schemas"]}
    assert len(settings) == 2
    assert all((tmp_path / path).exists() for path in paths)
    for name in schema_names():
        Draft202012Validator.check_schema(
            json.loads((tmp_path / f".keelway/schemas/{name}.json").read_text())
        )
    assert "Did you mean 'catalog'" in keelway("schema", "catalogue", status=1).output
