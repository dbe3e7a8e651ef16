import json

import pytest
from click.testing import CliRunner

from keelway.cli.main import cli
from keelway.tenancy import TenantError, read_tenants, tenant_in_force

TWO = """\
acme:
  region: eu-central-1
  storage: [s3://data/acme/, store/acme]
  read_only: [s3://reference]
  conf_source: s3://conf/acme
  role_arn: arn:aws:iam::123456789012:role/acme
globex:
  storage: s3://data/globex
"""


@pytest.fixture
def tenants(tmp_path, monkeypatch):
    monkeypatch.delenv("KEELWAY_TENANT", raising=False)
    monkeypatch.delenv("KEELWAY_TENANTS", raising=False)

    def write(text=TWO):
        (tmp_path / "tenants.yml").write_bytes(text.encode())
        return tmp_path / "tenants.yml"

    return write


def tenant_command(*arguments, path):
    return CliRunner().invoke(cli, ["tenant", *arguments, "--tenants", str(path)])


def test_a_tenant_offers_its_name_root_and_region(tenants, tmp_path):
    acme = tenant_in_force("acme", tenants())
    settings = [acme.setting(key) for key in ("name", "root", "region")]
    assert settings == ["acme", "s3://data/acme", "eu-central-1"]
    assert acme.storage[1] == str(tmp_path / "store/acme")
    with pytest.raises(TenantError, match="Did you mean 'root'"):
        acme.setting("roots")


def test_a_file_of_a_later_format_is_refused(tenants):
    assert tenant_in_force("acme", tenants("_version: 1\nacme: {storage: data}")).name == "acme"
    with pytest.raises(TenantError, match=r"tenants.yml:1: .*Upgrade Keelway"):
        tenant_in_force("acme", tenants("_version: 2\nacme: {storage: data}"))


def test_the_environment_names_the_file_and_the_tenant(tenants, monkeypatch):
    assert tenant_in_force() is None
    with pytest.raises(TenantError, match="no tenants file"):
        tenant_in_force("acme")
    monkeypatch.setenv("KEELWAY_TENANTS", str(tenants()))
    with pytest.raises(TenantError, match="a run needs a tenant"):
        tenant_in_force()
    with pytest.raises(TenantError, match="Did you mean 'acme'"):
        tenant_in_force("Acme")
    with pytest.raises(TenantError, match="cannot replace it"):
        tenant_in_force("acme", "own.yml")
    monkeypatch.setenv("KEELWAY_TENANT", "globex")
    assert tenant_in_force().name == "globex"


def test_a_file_saved_on_windows_reads_the_same(tenants):
    assert read_tenants(tenants("\ufeff" + TWO.replace("\n", "\r\n"))) == read_tenants(tenants())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no tenants"),
        ("acme:\n", r":1: .*needs 'storage'"),
        ("acme:\n  storage: [a]\n  role-arn: x", r":3: .*Did you mean 'role_arn'"),
        ("acme:\n  storage: [a]\n  role_arn:", r":3: .*'role_arn' must be"),
        ("acme:\n  storage: s3://a, s3://b", r":2: .*several values"),
        ("acme:\n  storage: ['']", "none of them empty"),
        ("acme:\n  storage: [s3://a/*]", "plain prefix"),
        ("acme:\n  storage: [s3://a/../b]", r"'\.\.'"),
        ("acme:\n  storage: [s3:/a]", "neither a path"),
        ("acme:\n  storage: [/]", "covers everything"),
        ("acme:\n  storage: ['s3://']", "covers everything"),
        ("acme:\n  storage: [a]\n  role_allows: [s3]", "actions"),
        ("../acme:\n  storage: [a]", "letters, digits"),
        ("007:\n  storage: [a]", "quotes"),
        ("acme:\n  storage: [a]\nACME:\n  storage: [b]", r":3: .*letter case"),
    ],
)
def test_a_fault_in_the_file_is_named_with_its_line(tenants, text, message):
    with pytest.raises(TenantError, match=message):
        read_tenants(tenants(text))


@pytest.mark.parametrize(
    "entry",
    [
        "{storage: [s3://data/acme]}",
        "{storage: [s3a://data]}",
        "{storage: [s3://data/acme/inner]}",
        "{storage: [s3://conf]}",
        "{storage: [store/other/../acme]}",
    ],
)
def test_overlapping_storage_fails_verify_and_stops_both_tenants(tenants, entry):
    path = tenants(f"{TWO}initech: {entry}\nhooli: {{storage: [s3://hooli]}}")
    result = tenant_command("verify", "acme", "--offline", path=path)
    assert (result.exit_code, result.output.count("overlaps")) == (1, 1)
    for name in ("acme", "initech"):
        with pytest.raises(TenantError, match="overlaps"):
            tenant_in_force(name, path)
    assert tenant_in_force("hooli", path).name == "hooli"


def test_reading_what_another_tenant_writes_is_pointed_out_and_allowed(tenants):
    path = tenants(TWO + "publisher: {storage: [s3://reference/rates, s3://data/acme-2]}")
    result = tenant_command("verify", "--offline", path=path)
    assert result.exit_code == 0
    assert "overlaps the read_only of 'acme'" in result.output


def test_list_and_show_print_the_file(tenants):
    assert tenant_command("list", path=tenants()).output.splitlines() == [
        "acme    eu-central-1  s3://data/acme",
        "globex  -             s3://data/globex",
    ]
    shown = tenant_command("show", "globex", path=tenants()).output
    assert shown == "name: globex\nstorage:\n- s3://data/globex\nid: tb8c4d44c919\n"


def test_the_policy_writes_only_under_the_tenants_prefix(tenants):
    statements = json.loads(tenant_command("policy", "acme", path=tenants()).output)["Statement"]

    def resources(action):
        return [
            name for each in statements if action in each["Action"] for name in each["Resource"]
        ]

    (keys,) = (each for each in statements if "kms:Decrypt" in each["Action"])
    assert "kms:GenerateDataKey" in keys["Action"]
    assert keys["Condition"] == {"StringLike": {"kms:ViaService": "s3.*.amazonaws.com*"}}
    assert resources("s3:PutObject") == ["arn:aws:s3:::data/acme/*"]
    assert resources("s3:GetObject") == [
        f"arn:aws:s3:::{prefix}/*" for prefix in ("data/acme", "reference", "conf/acme")
    ]
    listing = next(each for each in statements if each["Resource"] == ["arn:aws:s3:::data"])
    assert listing["Condition"] == {"StringLike": {"s3:prefix": ["acme/*"]}}
