from {{ "kedro.pipeline" if cookiecutter.framework == "kedro" else "keelway" }} import Pipeline

from {{ cookiecutter.python_package }}.pipelines.{{ cookiecutter.pipeline_name }} import create_pipeline


def test_the_nodes_fit_together():
    assert isinstance(create_pipeline(), Pipeline)
