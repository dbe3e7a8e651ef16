from {{ cookiecutter.python_package }}.pipelines.hello.nodes import greet


def test_the_greeting_names_its_audience():
    assert greet("team") == "Hello, team!\n"
