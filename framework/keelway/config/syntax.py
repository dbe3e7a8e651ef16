"""Turns libyaml's complaints into a cause and a fix. They quote nothing, as it may be a secret."""

import re

import yaml

from keelway.config.errors import YamlError
from keelway.errors import Position

DEEPEST_NESTING = 100
NO_BREAK_SPACE = "This line has a no-break space after its ':'. Retype it."


def syntax_error(error: yaml.YAMLError, content: bytes, path: str) -> YamlError:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        line = content.count(b"\n", 0, getattr(error, "position", 0)) + 1
        cause = "This line is not UTF-8 text, or has a control character. Save the file as UTF-8."
        return YamlError(cause, Position(path, line))
    problem, mark = error.problem or "", error.problem_mark
    is_unfinished = "end of stream" in problem or "could not find expected" in problem
    line = (error.context_mark if is_unfinished and error.context_mark else mark).line
    text = b"".join(content.splitlines()[line : line + 1]).removeprefix(b"\xef\xbb\xbf")
    fault = YamlError(_explain(problem, text), Position(path, line + 1))
    return _no_break_space(content, path) or fault


def _no_break_space(content: bytes, path: str) -> YamlError | None:
    """After a key's colon, one makes the line a text. YAML then stumbles later, or not at all."""
    found = b":\xc2\xa0" in content and re.search(rb"(?m)^ *(- +)*[\w.-]+:\xc2\xa0", content)
    if not found:
        return None
    position = Position(path, content.count(b"\n", 0, found.start()) + 1)
    return YamlError(NO_BREAK_SPACE, position)


def _explain(problem: str, line: bytes) -> str:
    if "tab" in problem or b"\t" in line[: len(line) - len(line.lstrip())]:
        return "This line is indented with a tab. YAML takes spaces only."
    if line.startswith(b"\xc2\xa0"):
        return "This line is indented with no-break spaces. Retype them."
    if line.startswith(b"```"):
        return "This line is a Markdown fence, copied along with the YAML. Delete it."
    if "nesting depth" in problem:
        return f"This is nested more than {DEEPEST_NESTING} deep."
    if "escape" in problem or "hexdecimal" in problem:
        return "A backslash inside double quotes starts an escape. Use single quotes, or '/'."
    if "end of stream" in problem:
        return "A quote that opens here is never closed. Close it."
    fix = "Check the indentation, and that each ':' has a space after it."
    if b"{" in line:
        fix = "A key or value that starts with '{', or a '${…}' inside brackets, needs quotes."
    return f"This is not valid YAML: {problem}. {fix}"
