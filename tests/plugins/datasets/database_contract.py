"""What the SQL datasets do on any database. A subclass gives the fixture `con`, a URL."""

import pickle
import traceback
from datetime import date
from uuid import uuid4

import pandas as pd
import pytest

from keelway.errors import DatasetError
from keelway_plugins.datasets.sql import SQLQueryDataset, SQLTableDataset

FRAME = pd.DataFrame({"city": ["Zürich", "O'Hare", "100%"], "flights": [3, 4, 5]})


class DatabaseContract:
    @pytest.fixture
    def name(self):
        return f"t{uuid4().hex}"

    @pytest.fixture
    def table(self, con, name):
        def table(load_args=None, **save_args):
            return SQLTableDataset(
                table_name=name, credentials={"con": con}, load_args=load_args, save_args=save_args
            )

        return table

    @pytest.fixture
    def query(self, con, name, table):
        table().save(FRAME)

        def query(where, **load_args):
            sql = f"select city from {name} where {where} order by flights"
            return SQLQueryDataset(sql, {"con": con}, load_args).load()["city"].tolist()

        return query

    def test_a_long_id_beside_a_missing_one_is_never_rounded(self, con, name, table):
        table().save(pd.DataFrame({"id": pd.array([2**53 + 1, None]), "mass": [1.5e18, None]}))
        for dataset in (table(), SQLQueryDataset(f"select id from {name}", {"con": con})):
            with pytest.raises(DatasetError, match="round the long integers in 'id', since"):
                dataset.load()
        assert table({"dtype_backend": "numpy_nullable"}).load()["id"][0] == 2**53 + 1
        assert table({"columns": ["mass"]}).load()["mass"][0] == 1.5e18

    def test_a_table_is_saved_replaced_and_appended_to(self, table):
        assert not table().exists()
        table().save(FRAME)
        assert table().exists()
        assert pickle.loads(pickle.dumps(table())).load().equals(FRAME)
        with pytest.raises(DatasetError, match="if_exists: replace"):
            table().save(FRAME)
        table(if_exists="replace").save(FRAME.head(1))
        table(if_exists="append").save(FRAME)
        assert [len(chunk) for chunk in table({"chunksize": 3}).load()] == [3, 1]
        assert table().preview(nrows=1)["data"] == [["Zürich", 3]]

    @pytest.mark.parametrize("if_exists", ["replace", "append"])
    def test_a_failed_save_leaves_the_table_as_it_was(self, table, if_exists):
        table().save(FRAME)
        last_row_fails = pd.DataFrame({"city": ["Oslo", "Rome", object()], "flights": [1, 2, 3]})
        with pytest.raises(DatasetError):
            table(if_exists=if_exists, chunksize=1).save(last_row_fails)
        assert table().load().equals(FRAME)

    def test_a_failed_first_save_leaves_no_table(self, table):
        with pytest.raises(DatasetError):
            table(chunksize=1).save(pd.DataFrame({"city": ["Oslo", object()]}))
        assert not table().exists()

    def test_parameters_are_bound(self, query):
        assert query("city = :city", params={"city": "O'Hare"}) == ["O'Hare"]
        assert query("city = :city", params={"city": "x' or '1'='1"}) == []
        assert query("flights in :some", params={"some": [3, 5]}) == ["Zürich", "100%"]
        assert query("city like '100%'") == ["100%"]

    def test_a_colon_in_text_or_a_comment_is_no_mark(self, query):
        odd = """city <> '{"a":1}' and city <> ' :city' -- see :later, it's\n /* :city */"""
        assert len(query(odd)) == 3
        assert query(f"{odd} and city = :city", params={"city": "100%"}) == ["100%"]

    def test_a_named_index_becomes_a_column(self, table):
        table().save(FRAME.set_index("city"))
        assert table().load().equals(FRAME)

    def test_a_query_is_read_from_a_file(self, con, tmp_path):
        (tmp_path / "q.sql").write_bytes("select 'é' as a\r\n".encode("utf-8-sig"))
        dataset = SQLQueryDataset(filepath=str(tmp_path / "q.sql"), credentials={"con": con})
        assert dataset.load()["a"].tolist() == ["é"]

    def test_an_error_does_not_quote_the_rows(self, table):
        table().save(FRAME)
        frame = pd.DataFrame({"other": ["confidential".upper()]})
        with pytest.raises(DatasetError, match="other") as failure:
            table(if_exists="append").save(frame)
        assert "CONFIDENTIAL" not in "".join(traceback.format_exception(failure.value))

    @pytest.fixture
    def execute(self, table):
        def execute(*statements):
            with table().engine.begin() as connection:
                results = [connection.exec_driver_sql(it) for it in statements]
                return [tuple(row) for row in results[-1]] if results[-1].returns_rows else None

        return execute

    @pytest.fixture
    def by_city(self, con, name):
        return SQLTableDataset(table_name=name, credentials={"con": con}, upsert_keys=["city"])

    @pytest.mark.parametrize("exists", [False, True])
    def test_an_upsert_updates_and_inserts_and_a_repeat_changes_nothing(
        self, by_city, table, exists
    ):
        (table() if exists else by_city).save(FRAME)
        for _ in range(2):
            by_city.save(pd.DataFrame({"flights": [None, 9], "city": ["O'Hare", "Oslo"]}))
        rows = by_city.load().set_index("city")["flights"].fillna(-1).to_dict()
        assert rows == {"Zürich": 3, "O'Hare": -1, "100%": 5, "Oslo": 9}
        by_city.save(FRAME.head(0))
        assert len(by_city.load()) == 4

    @pytest.mark.parametrize(
        ("rows", "message"),
        [
            ({"city": ["Oslo", "Oslo"], "flights": [1, 2]}, "repeat the 'city'"),
            ({"city": ["Oslo", None], "flights": [1, 2]}, "missing in 1 of the rows"),
            ({"town": ["Oslo"]}, "which the data lacks"),
            ({"city": ["Oslo"], "seats": [1]}, "has no column 'seats'"),
            ({"city": ["Oslo"], "flights": [1.5]}, "holds whole numbers"),
            ({"city": ["Oslo"], "flights": ["007"]}, "holds numbers, and the data has text"),
            ({"city": [7.0]}, "holds text, and the data has numbers"),
            ({"city": pd.to_datetime(["2013-03-01"])}, "holds text, and the data has times"),
        ],
    )
    def test_rows_that_an_upsert_would_spoil_change_nothing(self, by_city, rows, message):
        by_city.save(FRAME)
        with pytest.raises(DatasetError, match=message):
            by_city.save(pd.DataFrame(rows))
        assert by_city.load().equals(FRAME)

    @pytest.fixture
    def by_time(self, con, name):
        return SQLTableDataset(table_name=name, credentials={"con": con}, upsert_keys=["at"])

    @pytest.mark.parametrize("first", [date(2013, 3, 1), pd.Timestamp("2013-03-01")])
    def test_a_day_is_one_key_however_it_is_spelt(self, by_time, first):
        for n, day in enumerate([first, "2013-03-01", date(2013, 3, 1), pd.Timestamp(first)]):
            by_time.save(pd.DataFrame({"at": [day], "n": [n]}))
        for days, fault in [
            (["03/01/2013"], "not of the form"),
            (["20130301", "2013-03-01"], "repeat"),
        ]:
            with pytest.raises(DatasetError, match=fault):
                by_time.save(pd.DataFrame({"at": days, "n": 9}))
        assert by_time.load().to_numpy().tolist() == [[pd.Timestamp("2013-03-01"), 3]]

    def test_a_time_of_day_never_replaces_the_row_of_a_whole_day(self, by_time):
        by_time.save(pd.DataFrame({"at": [date(2013, 3, 1)]}))
        with pytest.raises(DatasetError, match="holds days, and the data has times of day"):
            by_time.save(pd.DataFrame({"at": pd.to_datetime(["2013-03-01 08:00"])}))

    def test_a_moment_is_one_key_in_any_zone_even_when_the_clocks_go_back(self, by_time):
        moments = pd.to_datetime(["2013-11-03 05:30Z", "2013-11-03 06:30Z"])
        by_time.save(pd.DataFrame({"at": moments.tz_convert("America/New_York"), "n": [1, 2]}))
        by_time.save(pd.DataFrame({"at": moments[1:], "n": [3]}))
        found = by_time.load().sort_values("at")
        assert list(pd.to_datetime(found["at"], utc=True)) == list(moments)
        assert list(found["n"]) == [1, 3]

    def test_an_upsert_that_fails_at_a_later_row_changes_none(self, by_city, execute, name):
        execute(f"create table {name} (city text primary key, flights int check (flights < 5))")
        with pytest.raises(DatasetError):
            by_city.save(FRAME)
        assert by_city.load().empty

    def test_replacing_the_rows_keeps_the_keys_and_indexes(self, table, execute, name):
        from sqlalchemy import inspect

        execute(
            f"create table {name} (city text primary key, flights int)",
            f"create index {name}_i on {name} (flights)",
            f"insert into {name} values ('Oslo', 1)",
        )
        table(if_exists="replace").save(FRAME)
        with pytest.raises(DatasetError):
            table(if_exists="replace").save(pd.concat([FRAME, FRAME]))
        assert table().load().equals(FRAME)
        described = inspect(table().engine)
        assert described.get_pk_constraint(name)["constrained_columns"] == ["city"]
        assert [it["name"] for it in described.get_indexes(name)] == [f"{name}_i"]

    def test_replacing_the_rows_never_deletes_those_of_another_table(self, table, execute, name):
        execute(
            f"create table {name} (city text primary key, flights int)",
            f"create table {name}_gates (city text, "
            f"foreign key (city) references {name} (city) on delete cascade)",
        )
        with pytest.raises(DatasetError, match="ON DELETE CASCADE"):
            table(if_exists="replace").save(FRAME)
