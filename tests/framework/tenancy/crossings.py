"""One project for two tenants, and the ways in which it could reach the other's data."""

from tests.framework.tenancy.projects import project_files

BILLING = project_files(
    "billing",
    """
    import pathlib

    from keelway import Node, Pipeline

    def first():
        pathlib.Path("a-node-ran").touch()
        return [0]

    def split(_, name):
        return {"own": [1], name: [1]}

    def register_pipelines():
        start = Node(first, None, "started")
        return {
            "__default__": Pipeline([Node(sum, "orders", "total")]),
            "write": Pipeline([start, Node(list, "started", "globex.target")]),
            "read": Pipeline([start, Node(max, ["started", "globex.target"], "most")]),
            "split": Pipeline([start, Node(split, ["started", "params:name"], "parts")]),
        }
    """,
    catalog="""
        orders: {type: json.JSONDataset, filepath: "${tenant:root}/orders.json"}
        total: {type: json.JSONDataset, filepath: "${tenant:root}/total.json"}
        parts:
          type: partitions.PartitionedDataset
          path: ${tenant:root}/parts
          dataset: json.JSONDataset
          filename_suffix: .json
        """,
)

HOOK_THAT_SWAPS = """
    from keelway import hook_impl
    from keelway_plugins.datasets.json import JSONDataset

    class Swap:
        @hook_impl
        def before_node_run(self, catalog):
            catalog["total"] = JSONDataset(filepath="%s/orders.json")

    HOOKS = (Swap(),)
    """


def entries(other, up):
    """`other` is the root of the other tenant, and `up` the way there from this one's."""

    def json(path):
        return f'{{type: json.JSONDataset, filepath: "{path}/orders.json"}}'

    target = "globex.target: "
    return {
        "plain": target + json(other),
        "dots": target + json(f"${{tenant:root}}/{up}"),
        "look-alike": target + json("${tenant:root}-2"),
        "parameter": target + json("${tenant:root}/${runtime_params:name}"),
        "chained": target + json(f"simplecache::{other}"),
        "factory": '"{who}.target": ' + json(other.replace("globex", "{who}")),
        "cached": target + f"{{type: CachedDataset, dataset: {json(other)}}}",
        "partitions": target
        + f'{{type: partitions.PartitionedDataset, path: "{other}", dataset: json.JSONDataset}}',
    }


KINDS = list(entries("", ""))
