"""Flags that several commands share, and the project and session that they open."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

if TYPE_CHECKING:
    from keelway.project import Project
    from keelway.session import Session
    from keelway.session.run.selection import Selection

Command = TypeVar("Command", bound=Callable[..., Any])
# A packaged project puts itself in click's `meta` under this key, as it has no pyproject.toml.
PROJECT_KEY = "keelway.project"
# Under this key, the program may put a function that picks the default session class of a project.
SESSION_KEY = "keelway.session_class"


def split_names(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    from keelway.config.params import split_outside_brackets

    return [name for text in texts for name in split_outside_brackets(text)]


def read_params(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Any:
    from keelway.config.params import parse_params

    return parse_params(*texts)


def one_tenant(ctx: click.Context, param: click.Parameter, names: tuple[str, ...]) -> str | None:
    if _are_many(names):
        raise click.BadParameter("This command works for one tenant. Give one name.")
    return next(iter(names), None)


def _are_many(selectors: Sequence[str]) -> bool:
    return len(set(selectors)) > 1 or any("," in it or ":" in it for it in selectors)


def names_option(*declarations: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        *declarations, multiple=True, callback=split_names, metavar="A,B", help=help
    )


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


selection_options = _together(
    names_option("--pipelines", "pipeline_names", help="Pipelines, or a+b, a-b and a&b of them."),
    click.option("--select", "-s", multiple=True, help="Selectors, such as '+report tag:daily'."),
    click.option("--exclude", multiple=True, help="Selectors of nodes to leave out."),
    names_option("--nodes", "-n", "node_names", help="Only these nodes."),
    names_option("--tags", "-t", help="Only nodes with any of these tags."),
    names_option("--namespaces", "-ns", help="Only nodes in these namespaces."),
    names_option("--from-nodes", help="These nodes and all that follow them."),
    names_option("--to-nodes", help="These nodes and all that they need."),
    names_option("--from-inputs", help="All that follows from these datasets."),
    names_option("--to-outputs", help="All that these datasets need."),
)
# Taken so that scripts written for Kedro work. Keelway's errors say it all without it.
verbose_option = click.option("--verbose", "-v", is_flag=True, hidden=True, expose_value=False)
_tenants_file_option = click.option(
    "--tenants", metavar="FILE", help="The tenants file. Default: KEELWAY_TENANTS."
)
tenant_options = _together(
    click.option(
        "--tenant",
        multiple=True,
        callback=one_tenant,
        help="The tenant to work for. Default: KEELWAY_TENANT.",
    ),
    _tenants_file_option,
)
_config_options = _together(
    click.option("--env", "-e", help="The config environment. Default: KEELWAY_ENV, or local."),
    click.option("--conf-source", help="A config folder, archive or URL, in place of conf."),
    click.option(
        "--params",
        "runtime_params",
        multiple=True,
        callback=read_params,
        metavar="K=V,…",
        help="Parameters to lay over the config's. A dot in a key nests it.",
    ),
)
session_options = _together(_config_options, tenant_options)
# For a command that can work for many tenants. It hands its flags to `take_tenants`.
many_sessions_options = _together(
    _config_options,
    click.option(
        "--tenant",
        multiple=True,
        help="A tenant, or label:KEY=VALUE. May be repeated. Default: KEELWAY_TENANT.",
    ),
    click.option("--all-tenants", is_flag=True, help="Work for every tenant in the tenants file."),
    click.option(
        "--jobs", "-j", type=click.IntRange(1), help="Tenants at once. Default: one a core."
    ),
    _tenants_file_option,
)


class ManyTenants(NamedTuple):
    # None at all stand for every tenant.
    selectors: list[str]
    jobs: int | None


def take_tenants(flags: dict[str, Any]) -> ManyTenants | None:
    """Leaves `flags` with one tenant or none, as `session_options` would have them."""
    given, is_all, jobs = flags["tenant"] or (), flags.pop("all_tenants"), flags.pop("jobs")
    selectors = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    if is_all and selectors:
        raise click.UsageError("Give --all-tenants or --tenant, and not both.")
    if is_all or _are_many(selectors):
        flags["tenant"] = None
        return ManyTenants(selectors, jobs)
    if jobs and not selectors:
        raise click.UsageError(
            "--jobs is the number of tenants at once. Add --all-tenants or, for nodes at once, "
            "give --runner ParallelRunner."
        )
    flags["tenant"] = next(iter(selectors), None)
    return None


def take_selection(flags: dict[str, Any]) -> "Selection":
    """Removes the flags of `selection_options` from `flags`."""
    from keelway.session.run.selection import Selection

    return Selection(*(list(flags.pop(field)) for field in Selection._fields))


def open_project() -> "Project":
    from keelway.project import Project

    meta = click.get_current_context().meta
    project: Project = meta.get(PROJECT_KEY) or meta.setdefault(PROJECT_KEY, Project())
    return project


def open_session(**flags: Any) -> "Session":
    """A project's own session class is given only the flags that were used."""
    from keelway.session import Session

    project = open_project()
    default = click.get_current_context().meta.get(SESSION_KEY, lambda project: None)
    cls: type[Session] = project.settings.SESSION_CLASS or default(project) or Session
    return cls.create(project_path=project, **{key: value for key, value in flags.items() if value})
