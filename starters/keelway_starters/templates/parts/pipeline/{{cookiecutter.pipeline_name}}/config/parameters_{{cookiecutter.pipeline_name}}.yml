# The values that nodes of the pipeline '{{ cookiecutter.pipeline_name }}' take as `params:NAME`.
