"""The plugins of the {{ cookiecutter.company }} data platform. pyproject.toml declares them."""
