"""The pipelines that `keelway run --pipelines NAME` can run."""

from keelway import Pipeline
from keelway.project import find_pipelines


def register_pipelines() -> dict[str, Pipeline]:
    # Without raise_errors, a pipeline that fails to import would drop out of the run.
    pipelines = find_pipelines(raise_errors=True)
    pipelines["__default__"] = sum(pipelines.values(), Pipeline([]))
    return pipelines
