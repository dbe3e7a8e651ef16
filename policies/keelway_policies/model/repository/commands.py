"""Finds `keelway` and `kedro` command lines in scripts, CI files, Python code and notebooks."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import yaml

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile, once_per_file
from keelway_policies.model.repository.notebooks import Notebook
from keelway_policies.model.repository.python_file import PythonFile
from keelway_policies.model.repository.scripts import compose, is_dockerfile

MENTION = re.compile(r"kedro|keelway", re.IGNORECASE)
#: In Python, where the names mostly stand in imports.
MENTION_IN_PYTHON = re.compile(
    r"(kedro|keelway)(?<!from kedro)(?<!from keelway)(?![\w-]|\.(?!exe))|\$[({]?KE"
)
_PROGRAM = re.compile(r"[@+!-]?(?:.*/)?(kedro|keelway)(?:\.exe)?|\$[({]?(KEDRO|KEELWAY)[)}]?")
_TOKEN = re.compile(
    r"""(?P<joined>[\\`^][ \t]*\r?\n)|(?P<comment>(?<!\S)\#[^\r\n]*)|(?P<newline>\r?\n|\\n)
    |(?P<end>&&|\|\||[;|&`])
    |(?P<word>(?:\$\{\{[^}\n]{0,200}\}\}|\$\(\w+\)|[^\s"'\\;|&`\[\](),]|,(?=[^\s"']))+)""",
    re.VERBOSE,
)
# After one of these, the program's name is an argument and not a command.
_ONLY_NAMES_IT = {"echo", "@echo", "printf", "install", "uninstall", "add", "grep", "REM", "rem"}


class Word(NamedTuple):
    """`start` and `end` are offsets in the file's text, or None inside a notebook."""

    text: str
    position: Position
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True)
class CommandLine:
    #: `kedro` or `keelway`, however it was spelled.
    program: str
    position: Position
    #: Without quotes, and across line continuations.
    arguments: tuple[Word, ...]
    #: The word that names the program.
    word: Word

    def starts_with(self, *words: str) -> bool:
        return tuple(word.text for word in self.arguments[: len(words)]) == words

    def option(self, *names: str) -> str | None:
        """The value of `--name value` or `--name=value`."""
        texts = [word.text for word in self.arguments]
        for text, following in zip(texts, [*texts[1:], ""], strict=False):
            name, _, value = text.partition("=")
            if name in names:
                return value or following
        return None


@once_per_file
def in_script(source: SourceFile) -> list[CommandLine]:
    if source.path.lower().endswith((".yml", ".yaml", ".json")) and (roots := compose(source)):
        return [line for root in roots for line in _in_yaml(source, root)]
    statements = list(_split(source, 0, len(source.text)))
    joined = _joining_entrypoint(statements) if is_dockerfile(source.path) else statements
    return list(_commands(joined))


def _in_yaml(source: SourceFile, root: yaml.Node) -> Iterator[CommandLine]:
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            values = {key.value: value for key, value in node.value if isinstance(key.value, str)}
            if _is_argument_list(values.get("command")) and "args" in values:
                items = [*values.pop("command").value, *_items(values.pop("args"))]
                yield from _commands([_scalar_words(source, items)])
            pending += [value for key, value in values.items() if key not in _PROSE_KEYS]
        elif _is_argument_list(node):
            yield from _commands([_scalar_words(source, node.value)])
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif MENTION.search(node.value):
            folded = getattr(node, "style", None) != "|"
            yield from _commands(_split(source, *_span(node), folded=folded))


def in_python(file: PythonFile) -> Iterator[CommandLine]:
    """Strings that hold a command, as in a DAG, and argument lists, as for `subprocess`."""
    prose = {id(statement.value) for statement in file.nodes(ast.Expr)}
    for call in file.nodes(ast.Call):
        if _SHOWS_TEXT.search(file.qualified(call.func)):
            prose.update(map(id, call.args))
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        prose.update(id(keywords[name]) for name in _PROSE_KEYS if name in keywords)
        program = keywords.get("cmds") or keywords.get("command")
        rest = keywords.get("arguments") or keywords.get("args")
        if isinstance(program, ast.List) and isinstance(rest, ast.List):
            prose.add(id(program))
            yield from _commands([_element_words(file, [*program.elts, *rest.elts])])
    sequences: list[ast.List | ast.Tuple] = [*file.nodes(ast.List), *file.nodes(ast.Tuple)]
    for sequence in sequences:
        if id(sequence) not in prose and any(map(_names_program, sequence.elts)):
            yield from _commands([_element_words(file, sequence.elts)])
    prose.update(id(part) for text in file.nodes(ast.JoinedStr) for part in text.values)
    for text in (*file.nodes(ast.Constant), *file.nodes(ast.JoinedStr)):
        parts = text.values if isinstance(text, ast.JoinedStr) else [text]
        if id(text) not in prose and any(MENTION.search(_text(part)) for part in parts):
            start, end = file.span(text)
            folded = not any("\n" in _text(part) for part in parts)
            yield from _commands(_split(file.source, start, end, folded=folded))


def in_notebook(notebook: Notebook) -> Iterator[CommandLine]:
    for cell in notebook.cells:
        is_shell = cell.text.lstrip().startswith(("%%bash", "%%sh", "%sh"))
        inner = SourceFile(cell.path, cell.text.encode(errors="replace"))
        for words in _split(inner, 0, len(inner.text)) if MENTION.search(cell.text) else ():
            if is_shell or words[0].text.startswith("!"):
                placed = [Word(word.text, cell.position(word.position.line)) for word in words]
                yield from _commands([placed])


_PROSE_KEYS = ("name", "displayName", "description", "help", "doc_md")
_SHOWS_TEXT = re.compile(r"(^print|\.(s?echo|debug|info|warn|warning|error)|Error|Exception)$")


def _split(source: SourceFile, start: int, end: int, folded: bool = False) -> Iterator[list[Word]]:
    """The words of each simple command. In `folded` text a line break does not end one."""
    words: list[Word] = []
    continued = False
    for token in _TOKEN.finditer(source.text, start, end):
        kind = token.lastgroup
        if kind == "word":
            words.append(Word(token[0], source.position(token.start()), *token.span()))
        elif kind == "end" or (kind == "newline" and not continued and not folded):
            yield from [words] if words else []
            words = []
        # A Dockerfile allows a comment line in the middle of a continued command.
        continued = kind == "joined" or (continued and kind == "comment")
        continued = continued and (kind == "comment" or _comment_follows(source, token.end()))
    yield from [words] if words else []


def _comment_follows(source: SourceFile, offset: int) -> bool:
    return source.text[offset : offset + 80].lstrip(" \t").startswith("#")


def _commands(statements: Iterable[list[Word]]) -> Iterator[CommandLine]:
    for words in statements:
        for index, word in enumerate(words):
            if word.text in _ONLY_NAMES_IT:
                break
            match = _PROGRAM.fullmatch(word.text)
            following = words[index + 1].text if index + 1 < len(words) else "-"
            if match and following[0].isalpha() and not _PROGRAM.fullmatch(following):
                program = (match[1] or match[2]).lower()
                yield CommandLine(program, word.position, tuple(words[index + 1 :]), word)
                break


def _joining_entrypoint(statements: list[list[Word]]) -> list[list[Word]]:
    """A Dockerfile's CMD holds the arguments of its ENTRYPOINT."""
    last = {words[0].text.upper(): words for words in statements}
    entrypoint, arguments = last.get("ENTRYPOINT"), last.get("CMD")
    if not entrypoint or not arguments:
        return statements
    others = [words for words in statements if words is not entrypoint and words is not arguments]
    return [*others, entrypoint + arguments[1:]]


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _is_argument_list(node: yaml.Node | None) -> bool:
    return any(isinstance(i.value, str) and _PROGRAM.fullmatch(i.value) for i in _items(node))


def _span(node: yaml.Node) -> tuple[int, int]:
    return node.start_mark.index, node.end_mark.index


def _flattened(source: SourceFile, spans: Iterable[tuple[int, int]]) -> list[Word]:
    return [word for span in spans for words in _split(source, *span) for word in words]


def _scalar_words(source: SourceFile, items: list[yaml.Node]) -> list[Word]:
    return _flattened(source, (_span(i) for i in items if isinstance(i.value, str)))


def _element_words(file: PythonFile, elements: list[ast.expr]) -> list[Word]:
    words = []
    for element in elements:
        start, end = file.span(element)
        if isinstance(element, ast.Constant | ast.JoinedStr):
            prefix = re.compile(r"[a-zA-Z]{0,2}(?=['\"])").match(file.source.text, start)
            words += _flattened(file.source, [(prefix.end() if prefix else start, end)])
        else:
            words.append(Word("${...}", file.position(element)))
    return words


def _text(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _names_program(node: ast.expr) -> bool:
    return _PROGRAM.fullmatch(_text(node)) is not None
