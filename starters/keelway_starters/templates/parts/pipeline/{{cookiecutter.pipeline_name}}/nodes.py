"""The functions of the pipeline '{{ cookiecutter.pipeline_name }}'. They take data and return data."""
