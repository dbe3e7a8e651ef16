"""The project's own modules: their dotted names, and what they pass on from elsewhere."""

import posixpath

from keelway_policies.model import ProjectModel

# More than any real chain of imports. A cycle ends here.
_MOST_STEPS = 10


def module_name(project: ProjectModel, path: str) -> str:
    """That of a file or folder. Empty if it cannot be imported from the source folder."""
    inside = posixpath.relpath(path, project.source_dir or ".")
    parts = inside.removesuffix(".py").split("/")
    return ".".join(parts) if all(map(str.isidentifier, parts)) else ""


def absolute(project: ProjectModel, path: str, dotted: str) -> str:
    """The full form of a name that the file at `path` imports with leading dots."""
    rest = dotted.lstrip(".")
    if not (level := len(dotted) - len(rest)):
        return dotted
    package = module_name(project, path).split(".")[:-level]
    return ".".join(filter(None, (*package, rest))) if package else dotted


def module_path(project: ProjectModel, module: str) -> str | None:
    """Where the project has the module's code, if it does."""
    stem = posixpath.normpath(posixpath.join(project.source_dir, *module.split(".")))
    return next(filter(project.files.exists, (f"{stem}.py", f"{stem}/__init__.py")), None)


def origin(project: ProjectModel, path: str, dotted: str) -> str:
    """Follows a name through the project's modules that only import it."""
    dotted = absolute(project, path, dotted)
    for _ in range(_MOST_STEPS):
        parts = dotted.split(".")
        if parts[0] != project.package_name:
            break
        size = max(
            (n for n in range(1, len(parts)) if module_path(project, ".".join(parts[:n]))),
            default=0,
        )
        place = module_path(project, ".".join(parts[:size])) if size else None
        file = project.files.python(place) if place else None
        if file is None or parts[size] not in file.imports:
            break
        imported = absolute(project, file.path, file.imports[parts[size]])
        dotted = ".".join([imported, *parts[size + 1 :]])
    return dotted
