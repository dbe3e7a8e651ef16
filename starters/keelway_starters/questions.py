"""A starter's questions, from the `prompts.yml` that Kedro's starters have too."""

import re
from collections.abc import Sequence
from typing import Any

import click

from keelway.errors import did_you_mean
from keelway_starters.errors import StarterError
from keelway_starters.layers import Layer, variables_of
from keelway_starters.names import NAMES
from keelway_starters.template import Template
from keelway_starters.yaml_file import read_mapping

Questions = dict[str, dict[str, Any]]
# Of `prompts.yml`. Other keys are let through, since Kedro's starters may have more.
SCHEMA = {
    "type": ["object", "null"],
    "additionalProperties": {
        "type": "object",
        "properties": {
            "title": {"description": "The words of the prompt."},
            "text": {"description": "An explanation that is printed above the prompt."},
            "regex_validator": {"description": "A regular expression that the answer must match."},
            "error_message": {"description": "What to say of an answer that does not match."},
        },
        "expected": "a question, with a `title:` below it",
    },
}


def questions_of(layers: Sequence[Layer]) -> Questions:
    questions: Questions = {}
    for file in (layer.folder / "prompts.yml" for layer in layers):
        questions |= read_mapping(file, SCHEMA) if file.is_file() else {}
    if not questions and "project_name" in variables_of(layers):
        questions["project_name"] = {"title": "Project name"}
    return questions


def ask(layers: Sequence[Layer], given: dict[str, Any], platform_source: str) -> dict[str, Any]:
    """The given answers, and those that the user types for the other questions."""
    answers = dict(given)
    for name, question in questions_of(layers).items():
        if name not in answers:
            default = Template(layers, answers, platform_source).values.get(name)
            if text := question.get("text"):
                click.echo(str(text).strip())
            answers[name] = click.prompt(question.get("title", name), default=default)
    return answers


def check_answers(layers: Sequence[Layer], answers: dict[str, Any]) -> None:
    variables, questions = variables_of(layers), questions_of(layers)
    known = {*NAMES, *variables, *questions}
    for name, answer in answers.items():
        if name.startswith("_"):
            continue
        if name not in known:
            raise StarterError(f"The starter has no variable '{name}'.{did_you_mean(name, known)}")
        choices, question = variables.get(name), questions.get(name, {})
        if isinstance(choices, list) and answer not in choices:
            raise StarterError(f"{name} is one of {choices}, not {answer!r}.")
        pattern = question.get("regex_validator")
        if pattern and not re.match(pattern, str(answer)):
            advice = question.get("error_message", f"It must match {pattern}")
            raise StarterError(f"{name} cannot be {answer!r}. {str(advice).strip()}")
