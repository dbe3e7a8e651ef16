"""All secrets here are made up, and each is used once, since a process never forgets one."""

import io
import json
import pprint
import secrets
from urllib.parse import quote

import pydantic
import pytest

from keelway import OmegaConfigLoader
from keelway.config import ConfigError
from keelway.masking import is_secret_key, mask, mask_values, remember_secret, remember_secrets_in
from keelway.masking.known import KnownSecrets
from keelway.masking.streams import MaskedStream


@pytest.fixture
def secret():
    return f"made{secrets.token_hex(6)}"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgresql://me@example.com:SECRET@host/db", "postgresql://me@example.com:***@host/db"),
        ("postgresql://me:SE@CR/ET@host/db", "postgresql://me:***@host/db"),
        ("redis://:SECRET@host", "redis://:***@host"),
        ("https://me:SECRET@host/a.git@v2", "https://me:***@host/a.git@v2"),
        ("https://ghp_SECRET1@host/a.git", "https://***@host/a.git"),
        ("https://SECRET:x-oauth-basic@host", "https://***:***@host"),
        ("https://host/a?b=1&sig=SECRET&key=SECRET", "https://host/a?b=1&sig=***&key=***"),
        ("Server=a;Pwd={SE;CRET};Uid=me", "Server=a;Pwd={***};Uid=me"),
        ("host=a password='SE CRET' user=me", "host=a password='***' user=me"),
        ("AccountName=a;AccountKey=SECRET==;b=1", "AccountName=a;AccountKey=***;b=1"),
        ("jdbc:oracle:thin:me/SECRET@host", "jdbc:oracle:thin:me/***@host"),
        ("{'user': 'me', 'api_key': 'SECRET'}", "{'user': 'me', 'api_key': '***'}"),
        ("Authorization: Bearer SECRET", "Authorization: Bearer ***"),
        ("PGPASSWORD=SECRET psql", "PGPASSWORD=*** psql"),
    ],
)
def test_a_secret_is_masked_by_its_position(text, masked):
    assert mask(text) == masked == mask(masked)


@pytest.mark.parametrize(
    "text",
    [
        "num_token=512 max_tokens=9 eos_token=</s> sort_key=day pass=2 bypass=on token=None",
        "git+https://git.example.com:8443/plat/keelway.git@v2",
        "ssh://git@host/a.git https://jane@host/a abfss://container@account/a",
        '{"url":"https://host:8443","mail":"me@example.com"}',
        "password = read_it()",
    ],
)
def test_what_only_looks_like_a_secret_stays_whole(text):
    assert mask(text) == text


def test_a_key_is_judged_by_its_whole_name():
    names = (
        "password db_password PGPASSWORD pw db_pass clientSecret X-Api-Key aws_secret_access_key "
        "token hf_token accessToken Cookie Authorization private_key api_key_prod password2 "
        "fs.s3a.secret.key"
    )
    others = (
        "pad_token num_token tokenizer tokens secretary passenger first_pass sort_key author "
        "password_min_length password_file token_count eos_token_id signature"
    )
    assert [name for name in names.split() if not is_secret_key(name)] == []
    assert [name for name in others.split() if is_secret_key(name)] == []
    remember_secrets_in({"tokenizer": {"pad_token": "Running"}})
    assert mask("Running") == "Running"
    assert mask_values({"headers": {"Cookie": "a=b"}}) == {"headers": {"Cookie": "***"}}


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("parameters", "db: {password: SECRET}"),
        ("globals", "password: SECRET"),
        ("parameters", "url: 'mysql://me:SECRET@host/db'"),
        ("credentials", "db: {pass: SECRET}"),
        ("credentials", "db: {nested: {phrase: SECRET}}"),
        ("credentials", "plain: SECRET"),
        ("credentials", "api: [jane, SECRET]"),
        ("credentials", "db: {pin: '${oc.env:MADE_UP}'}"),
        ("credentials", "chat: {url: 'https://hooks.example.com/SECRET'}"),
    ],
)
def test_a_secret_is_masked_by_where_it_came_from(tmp_path, monkeypatch, secret, kind, content):
    monkeypatch.setenv("MADE_UP", secret)
    (tmp_path / f"{kind}.yml").write_text(content.replace("SECRET", secret))
    loaded = str(OmegaConfigLoader(tmp_path)[kind])
    assert secret in loaded
    assert secret not in mask(loaded)
    assert "hooks" in content or mask(f"saw {secret}") == "saw ***"


def test_who_where_and_how_stay_whole(tmp_path):
    (tmp_path / "credentials.yml").write_text(
        "db: {username: analyst, host: warehouse, port: 5432, anon: true, sslmode: require,\n"
        "  con: 'sqlite:///shop.db', client_kwargs: {region_name: eu-west-1}}"
    )
    loaded = str(OmegaConfigLoader(tmp_path)["credentials"])
    assert mask(loaded) == loaded


@pytest.mark.parametrize("kind", ["credentials", "parameters"])
@pytest.mark.parametrize("password", ["Zq${xyzzy}Wv", "Zq${xyzzy:1}Wv", "Zq${xyzzy"])
def test_a_config_error_shows_no_piece_of_a_password(tmp_path, kind, password):
    (tmp_path / f"{kind}.yml").write_text(f"db:\n  password: '{password}'")
    with pytest.raises(ConfigError, match=r"yml:2: In 'db.password'") as raised:
        OmegaConfigLoader(tmp_path)[kind]
    assert "xyzzy" not in str(raised.value)


def test_an_escaped_secret_is_masked(secret):
    value = f"{secret}\"é\\/'{secret}"
    remember_secret(value)
    for shown in (json.dumps(value), repr(value), quote(value), repr(json.dumps(value))):
        assert mask(shown).strip("'\"") == "***"


def test_a_secret_that_pydantic_cut_short_is_masked():
    value = secrets.token_hex(40)
    remember_secret(value)
    with pytest.raises(pydantic.ValidationError) as raised:
        pydantic.TypeAdapter(int).validate_python(value)
    assert value[:20] in str(raised.value)
    assert "input_value='***...***'" in mask(str(raised.value))


@pytest.mark.parametrize("width", [20, 40, 80])
def test_a_secret_that_pprint_wrapped_is_masked(width):
    words = [secrets.token_hex(4) for _ in range(30)]
    value = " ".join(words[:20]) + "\n" + "\n".join(words[20:])
    remember_secret(value)
    printed = io.StringIO()
    pprint.pprint({"a": value, "b": f"use {value} now"}, MaskedStream(printed), width=width)
    assert [word for word in words if word in printed.getvalue()] == []


@pytest.mark.parametrize("count", [3, 5000])
def test_few_secrets_and_many_are_found_alike(count):
    known, values = KnownSecrets(), [secrets.token_hex(8) for _ in range(count)]
    for value in values:
        known.add(value)
    assert sorted(known.positions(f"{values[-1]} and {values[0]}")) == [(0, 16), (21, 37)]


def test_a_stream_that_is_wrapped_again_for_its_encoding_stays_masked(secret):
    remember_secret(secret)
    stream = io.TextIOWrapper(written := io.BytesIO())
    again = io.TextIOWrapper(MaskedStream(stream).buffer, "utf-8")
    print("é", secret, file=again, flush=True)
    assert written.getvalue().decode() == "é ***\n"
