"""Facts about a whole project that decide whether a use in one file can be rewritten."""

import ast
import re
from functools import cached_property

from keelway_policies.deprecations import own_modules
from keelway_policies.deprecations.names import KedroNames
from keelway_policies.model import ProjectModel, PythonFile

_TEMPLATE = re.compile(r"^[^#\n]*(\$\{(?![\w.]+:)|\{\{|\{%)", re.MULTILINE)
_OLD_LOADER_ARGUMENT = re.compile(r"\bglobals_(pattern|dict)\b")


class Surroundings:
    def __init__(self, project: ProjectModel, names: KedroNames | None = None) -> None:
        self.project = project
        #: The old names to look for.
        self.names = names or KedroNames()
        self._defined: dict[str, bool] = {}
        self._shared: dict[str, bool] = {}

    def was_made_before(self, major: int, minor: int) -> bool:
        """Whether it was written for a Kedro older than this, and has not been upgraded since."""
        metadata = self.project.metadata
        written = metadata.get("kedro_init_version") or metadata.get("project_version")
        version = re.match(r"(\d+)\.(\d+)", str(written))
        return version is not None and (int(version[1]), int(version[2])) < (major, minor)

    @cached_property
    def may_swap_loader(self) -> bool:
        """Whether OmegaConfigLoader would read its config as the loaders of Kedro 0.18 did."""
        project = self.project
        paths = [path for path in project.config_paths if path.endswith((".yml", ".yaml", ".json"))]
        sources = filter(None, map(project.files.read, paths))
        loader = getattr(project.settings.values.get("CONFIG_LOADER_CLASS"), "name", "")
        is_read_so = str(loader).endswith(".OmegaConfigLoader")
        if not is_read_so and any(_TEMPLATE.search(source.text) for source in sources):
            return False
        return not any(map(_customises_loader, project.python_files_with("ConfigLoader")))

    @cached_property
    def own_commands(self) -> set[str]:
        """Those that its `cli.py` defines. They take the place of Kedro's, flags and all."""
        path = f"{self.project.package_dir}/cli.py"
        file = self.project.files.python(path) if self.project.files.exists(path) else None
        found = set()
        for function in file.functions if file else ():
            for decorator in function.decorator_list:
                call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
                if ast.unparse(call.func).endswith(("command", "group")):
                    given = [
                        *call.args,
                        *(each.value for each in call.keywords if each.arg == "name"),
                    ]
                    names = (str(each.value) for each in given if isinstance(each, ast.Constant))
                    found.add(next(names, function.name.replace("_", "-")))
        return found

    def defines_function(self, name: str) -> bool:
        if name not in self._defined:
            files = self.project.python_files_with(f"def {name}")
            self._defined[name] = any(it.name == name for file in files for it in file.functions)
        return self._defined[name]

    def shares(self, name: str) -> bool:
        """Whether one of its modules takes the name from another, so that it has to stay."""
        if name not in self._shared:
            files = self.project.python_files_with(name)
            self._shared[name] = any(self._takes(file, name) for file in files)
        return self._shared[name]

    def _takes(self, file: PythonFile, name: str) -> bool:
        """By an import, with a star too, or by a string, as a test's `patch` does."""
        own = (".", f"{self.project.package_name}.")
        named = [*file.imports.values(), *map(file.qualified, file.nodes(ast.Attribute))]
        named += [each.value for each in file.nodes(ast.Constant) if isinstance(each.value, str)]
        named += [
            f"{file.qualified(call.args[0])}.{name}"
            for call in file.nodes(ast.Call)
            if len(call.args) > 1 and getattr(call.args[1], "value", None) == name
        ]
        has_star = any(
            each.names[0].name == "*" and (each.level or f"{each.module}.".startswith(own))
            for each in file.nodes(ast.ImportFrom)
        )
        # A name that is itself renamed is rewritten where it is taken.
        is_named = any(
            not self.names.successor(own_modules.absolute(self.project, file.path, each))
            for each in named
            if each.startswith(own) and each.rpartition(".")[2] == name
        )
        return is_named or (has_star and name not in file.imports)


def _customises_loader(file: PythonFile) -> bool:
    bases = (file.qualified(base) for each in file.nodes(ast.ClassDef) for base in each.bases)
    words: list[object] = [each.arg for each in file.nodes(ast.keyword)]
    words += [each.value for each in file.nodes(ast.Constant)]
    return any(re.search(r"\.(Templated)?ConfigLoader$", base) for base in bases) or any(
        isinstance(word, str) and _OLD_LOADER_ARGUMENT.fullmatch(word) for word in words
    )
