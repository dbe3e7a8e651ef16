"""`catalog diff` with a key, beside the same query written for DuckDB by hand."""

import re

from tests.benchmarks.harness import Row

# One row in 1,000 is removed, one in 100 changes, and the new file has another order.
MAKE = """
import duckdb, sys
count = int(sys.argv[1])
rows = '''select i as id, 'c' || i % 16 as carrier, (hash(i) % 5000)::int as distance,
    (hash(i + 1) % 9999) / 7 + {} as delay from range({}) t(i) {}'''
duckdb.sql(rows.format(0, count, "")).write_parquet("old.parquet")
edited = rows.format("(i % 100 = 1)::int", count + 1000, "where i % 1000 > 0 order by hash(i)")
duckdb.sql(edited).write_parquet("new.parquet")
"""
BY_HAND = """
import duckdb
columns = ("carrier", "distance", "delay")
differs = [f"o.id = n.id and o.{it} is distinct from n.{it}" for it in columns]
each = (
    f"count(*) filter ({it}), min((o.id, o.{name}, n.{name}), 3) filter ({it})"
    for name, it in zip(columns, differs)
)
print(*duckdb.sql(f'''
    select count(*) filter (o.id is null), count(*) filter (n.id is null),
        count(*) filter ({" or ".join(differs)}), count(o.id), count(n.id),
        min(n.id, 3) filter (o.id is null), min(o.id, 3) filter (n.id is null), {", ".join(each)}
    from 'old.parquet' o full join 'new.parquet' n on o.id = n.id''').fetchall()[0])
"""
ENTRY = "flights: {{type: pandas.ParquetDataset, filepath: {}.parquet}}\n"


def measure(bench):
    count = 100_000 if bench.quick else 10_000_000
    files = {
        "pyproject.toml": '[tool.keelway]\npackage_name = "compared"\n',
        "src/compared/__init__.py": "",
        "src/compared/pipeline_registry.py": "def register_pipelines():\n    return {}\n",
        "conf/base/catalog.yml": ENTRY.format("new"),
        "conf/prod/catalog.yml": ENTRY.format("old"),
    }
    bench.write(files)
    bench.run(bench.python, "-c", MAKE, count)
    answers = set()

    def ours():
        arguments = ("catalog", "diff", "flights", "--against", "prod", "--key", "id")
        cost = bench.run(bench.keelway, *arguments, status=1)
        counts = re.findall(r"(?m)^(?:Added|Removed|Changed) +([\d,]+)$", cost.output)
        answers.add(tuple(it.replace(",", "") for it in counts[:3]))
        return cost.seconds

    def by_hand():
        cost = bench.run(bench.python, "-c", BY_HAND)
        answers.add(tuple(cost.output.splitlines()[-1].split()[:3]))
        return cost.seconds

    seconds, theirs = bench.in_turns(ours, by_hand, rounds=3)
    assert len(answers) == 1, answers
    work = f"A keyed diff of two Parquet files of {count:,} rows"
    yield Row(work, seconds, "DuckDB by hand", theirs, at_most=1.5)
