"""What the values of a server's request may do to config."""

import pytest

from keelway.config import ConfigError

DAY = "${runtime_params:day}"


@pytest.fixture
def filled(loader):
    def fill(key, written, value, kind="catalog"):
        config = loader(
            {f"base/{kind}.yml": f'_day: {DAY}\nraw:\n  {key}: "{written}"'},
            runtime_params={"day": value},
            custom_resolvers={"trimmed": lambda text: text.encode("ascii").decode().strip()},
            restrict_runtime_params_type_selection=True,
        )
        return config[kind]["raw"][key]

    return fill


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("filepath", f"data/in/{DAY}", "../../conf/local/credentials.yml"),
        ("filepath", f"data/in/{DAY}.csv", "a/../../b"),
        ("filepath", f"data/in/{DAY}", "..\\..\\a"),
        ("filepath", f"data/in/.{DAY}", "./a"),
        ("filepath", f"data/in/{DAY}", ["/../../../a"]),
        ("filepath", "data/in/${_day}", "../a"),
        ("filepath", "data/in/${trimmed:${_day}}", " ../a"),
        ("filepath", f"s3://lake/in/{DAY}", "x::s3://other/a"),
        ("filepath", f"s3://lake/in/{DAY}", "{..,a}/b"),
        ("filepath", DAY, "conf/local/credentials.yml"),
        ("filepath", DAY, "data/../conf/local/credentials.yml"),
        ("path", f"{DAY}/parts", "/srv/other"),
        ("url", f"https://api.example.com/days/{DAY}", "%2e%2e/admin"),
        ("url", f"https://api.example.com/days/{DAY}", "1?all=true"),
        ("url", f"https://api.example.com/days?day={DAY}", "1&all=true"),
        ("url", f"https://api.example.com{DAY}", "@other.example/"),
        ("url", f"https://{DAY}.example.com/a", "other.example/"),
        ("sql", f"select * from sales where day = '{DAY}'", "x' or 'a'='a"),
        ("sql", f"select * from sales where day = {DAY}", "1 or true"),
    ],
)
def test_a_value_cannot_leave_the_fixed_part(filled, key, written, value):
    with pytest.raises(ConfigError, match=r"catalog.yml:3: The runtime parameter 'day' would"):
        filled(key, written, value)


@pytest.mark.parametrize("kind", ["parameters", "credentials"])
def test_nor_can_it_in_a_path_that_a_node_is_given(filled, kind):
    with pytest.raises(ConfigError, match="fixed part"):
        filled("out", f"data/out/{DAY}.json", "../../a", kind)


@pytest.mark.parametrize(
    ("key", "written", "value", "expected"),
    [
        ("filepath", f"data/in/{DAY}.csv", "2026/01/a..b", "data/in/2026/01/a..b.csv"),
        ("filepath", f"../shared/{DAY}.csv", 7, "../shared/7.csv"),
        ("filepath", DAY, "data/uploads/a.csv", "data/uploads/a.csv"),
        ("filepath", "${runtime_params:day,'s3://in/a.csv'}", "s3://in/b.csv", "s3://in/b.csv"),
        ("filepath", f"s3://lake-{DAY}/R&D.csv", "eu", "s3://lake-eu/R&D.csv"),
        (
            "url",
            f"https://example.com/days?day={DAY}",
            "12:30",
            "https://example.com/days?day=12:30",
        ),
        (
            "sql",
            f"select 1 where a = '{DAY}'",
            "York (UK)",
            "select 1 where a = 'York (UK)'",
        ),
        ("sheet", DAY, "../odd name", "../odd name"),
    ],
)
def test_an_ordinary_value_is_filled_in(filled, key, written, value, expected):
    assert filled(key, written, value) == expected
