"""A project for tests that work for several tenants."""

from tests.framework.tenancy.projects import project_files

SHOP = project_files(
    "shop",
    """
    import os, pathlib, time
    from keelway import Pipeline, node

    def read(orders):
        print("reading for", os.environ.get("KEELWAY_TENANT"))
        return orders

    def price(orders, model):
        if orders == "wait":
            pathlib.Path("waiting").touch()
            time.sleep(100)
        if orders == "crash":
            os.kill(os.getpid(), 9)
        if isinstance(orders, str):
            raise ValueError(f"not a number:\\n{orders}")
        return {"total": orders * model["rate"], "model": model, "pid": os.getpid()}

    def register_pipelines():
        return {"__default__": Pipeline([
            node(read, "orders", "clean", name="read"),
            node(price, ["clean", "params:model"], "bill", name="price"),
        ]), "audit": Pipeline([node(read, "ledger", "audited", name="audit")])}
    """,
    catalog="""
        orders: {type: json.JSONDataset, filepath: "${tenant:root}/orders.json"}
        clean: {type: json.JSONDataset, filepath: "${tenant:root}/clean.json"}
        ledger: {type: json.JSONDataset, filepath: "${tenant:root}/ledger.json"}
        audited: {type: json.JSONDataset, filepath: "${tenant:root}/audited.json"}
        bill: {type: json.JSONDataset, filepath: "${tenant:root}/bill.json", versioned: true}
        """,
    parameters="""
        model: {rate: 2, name: old, title: "${model.name} model"}
        """,
)
