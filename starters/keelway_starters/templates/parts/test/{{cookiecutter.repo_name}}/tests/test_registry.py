from {{ cookiecutter.python_package }}.pipeline_registry import register_pipelines


def test_the_pipelines_import_and_fit_together():
    pipelines = register_pipelines()

    every_node = {node for pipeline in pipelines.values() for node in pipeline.nodes}
    assert set(pipelines["__default__"].nodes) == every_node
