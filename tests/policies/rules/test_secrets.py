"""`no-secrets-in-base`. Every secret here is made up."""

import pytest

from keelway_policies.commands.check import FORMATS
from tests.policies.gate.projects import (
    MORE_CATALOG,
    commit_all,
    findings,
    git,
    make_project,
    places,
)

RULE = "no-secrets-in-base"
CREDENTIALS = "conf/base/credentials.yml"
EXTRA = "conf/base/parameters_extra.yml"
GLOBALS = "conf/base/globals.yml"
# In two parts, so that other scanners do not stop this file.
AWS_ID = "AKIA" + "Q7ZL3MT5XW2B6RNC"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----"
ENTRY = "feed:\n  type: pandas.CSVDataset\n  filepath: s3://b/f.csv\n"

SECRETS = {
    "url": {CREDENTIALS: "db:\n  con: postgresql://etl:Gr4nite-ferry@db.example.com/x <<<"},
    "url under any key": {EXTRA: "place: postgresql://etl:Gr4nite-ferry@db.example.com/x <<<"},
    "weak password": {CREDENTIALS: "db:\n  user: etl\n  password: summer24 <<<"},
    "word as password": {CREDENTIALS: "db:\n  password: sunshine <<<"},
    "number as password": {CREDENTIALS: "db:\n  password: 482913 <<<"},
    "random password": {EXTRA: "db_password: 'x8Kq2vN$7pLw9zRt4mYb' <<<"},
    "api key": {EXTRA: "weather:\n  api_key: 9f2c41d07be35a68 <<<"},
    "camel case": {EXTRA: "clientSecret: Vb7rT2kq9LmZ <<<"},
    "aws pair": {
        CREDENTIALS: f"""
        s3:
          aws_access_key_id: {AWS_ID} <<<
          aws_secret_access_key: h3Jd9sKq/Lm2Np7Rt5Vw8Xy1Za4Bc6De0Fg+HiJk <<<
        """
    },
    "inline credentials": {
        MORE_CATALOG: ENTRY + "  credentials: {key: minio7, secret: Tr0ub4dor} <<<"
    },
    "fs_args token": {MORE_CATALOG: ENTRY + "  fs_args: {token: ya29a0AfH6SMBx} <<<"},
    "azure": {EXTRA: "store: AccountName=lake;AccountKey=Zm9vYmFyMTIzNDU2Nzg5MA==;x=1 <<<"},
    "pem": {EXTRA: f"signing: |\n  {PEM} <<<\n  MIIEowIBAAKCAQEA7bq\n"},
    "pem file": {"conf/base/key.pem": f"{PEM} <<<\nMIIEowIBAAKCAQEA7bq\n"},
    "comment": {EXTRA: "size: 3\n# old password: Gr4nite-ferry <<<"},
    "json": {"conf/base/credentials.json": '{\n  "db": {\n    "password": "summer24" <<<\n  }\n}'},
    "any key": {"conf/prod/credentials.yml": "db:\n  user: etl\n  phrase: summer <<<"},
    "prod": {"conf/prod/credentials.yml": "db:\n  password: summer24 <<<"},
    "default of a variable": {CREDENTIALS: "db:\n  password: ${oc.env:PW,summer24} <<<"},
    "through a global": {
        GLOBALS: "magic: summer24 <<<",
        CREDENTIALS: "db:\n  password: ${globals:magic}",
    },
    "bearer header": {EXTRA: "headers:\n  Authorization: Bearer 8fj3k2l9s0d7 <<<"},
    "under an anchor": {EXTRA: "_db: &db\n  password: summer24 <<<\nfirst: *db\nsecond: *db"},
    "ini file": {"conf/base/db.ini": "[db]\npassword = summer24 <<<"},
    "moved config": {
        "src/shop/settings.py": "CONF_SOURCE = 'config'",
        "config/base/credentials.yml": "db:\n  password: summer24 <<<",
    },
    "hidden file": {"conf/base/.credentials.yml": "db:\n  password: summer24 <<<"},
    "hidden folder": {"conf/base/.old/credentials.yml": "db:\n  password: summer24 <<<"},
}
LOOK_ALIKES = {
    "sqlite": {CREDENTIALS: "db:\n  con: sqlite:///data/x.db"},
    "variable": {CREDENTIALS: "db:\n  password: ${oc.env:DB_PASSWORD}"},
    "variable in a url": {CREDENTIALS: "db:\n  con: postgresql://etl:${oc.env:PW}@db/x"},
    "name of a block": {MORE_CATALOG: ENTRY + "  credentials: warehouse"},
    "placeholder comment": {CREDENTIALS: "# db:\n#   password: <yours>"},
    "counts and keys": {EXTRA: "token_count: 5\nprimary_key: id\nkey: customer_id\nmax_tokens: 99"},
    "anonymous": {MORE_CATALOG: ENTRY + "  fs_args: {token: anon}"},
    "google default": {CREDENTIALS: "gcs:\n  token: google_default"},
    "global that names a block": {GLOBALS: "s3_credentials: dev_s3"},
    "placeholders": {CREDENTIALS: "a: {password: CHANGE_ME}\nb: {api_key: your-api-key}"},
    "empty": {CREDENTIALS: "db:\n  password:\n  secret: ''"},
    "key file": {CREDENTIALS: "gcs:\n  token: conf/local/service-account.json"},
    "model tokens": {EXTRA: "pad_token: '[PAD]'\neos_token: </s>\nstop_token: end"},
    "url with a user only": {EXTRA: "repo: ssh://git@example.com:22/x.git"},
    "prose": {"conf/README.md": "Keep the password: it belongs in conf/local."},
    "local, outside a repository": {"conf/local/credentials.yml": "db:\n  password: summer24"},
}


@pytest.mark.parametrize("case", SECRETS)
def test_a_secret_is_found_at_its_line(expect, case):
    assert expect(RULE, SECRETS[case])


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_look_alike_passes(expect, case):
    assert not expect(RULE, LOOK_ALIKES[case])


def test_local_credentials_count_only_once_git_tracks_them(tmp_path):
    local = "conf/local/credentials.yml"
    make_project(tmp_path, {".gitignore": "conf/local/", local: "db:\n  password: summer24"})
    commit_all(tmp_path)
    assert not findings(tmp_path, RULE)

    git(tmp_path, "add", "--force", local)
    (found,) = findings(tmp_path, RULE)
    assert places([found]) == [f"{local}:2"]
    assert "git rm --cached" in found.fix


@pytest.mark.parametrize("style", FORMATS)
def test_no_report_shows_the_value(tmp_path, run, style):
    files = {
        CREDENTIALS: "db:\n  password: Gr4nite-ferry",
        EXTRA: "broken: [\n  password: 'Gr4nite-ferry\n",
        "conf/base/notes.txt": "Gr4nite7ferry password: x9Gr4nite",
        MORE_CATALOG: "feed:\n  type: postgresql://etl:Gr4nite-ferry@db/x",
    }
    make_project(tmp_path, files)
    output = run("check", "--format", style, status=1).output
    assert RULE in output
    assert "Gr4nite" not in output


def test_a_baseline_does_not_hold_the_value(tmp_path, run):
    make_project(tmp_path, SECRETS["url"])
    run("check", "--write-baseline")
    assert "Gr4nite" not in (tmp_path / ".keelway-baseline.json").read_text()
