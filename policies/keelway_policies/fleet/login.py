"""How git gets the forge's token: from its environment, and only when the forge's address asks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_TOKEN_VARIABLE = "KEELWAY_FORGE_TOKEN"


@dataclass(frozen=True)
class GitLogin:
    url: str
    user: str
    token: str = field(repr=False)

    def environment(self) -> dict[str, str]:
        answer = f'printf "username={self.user}\\npassword=%s\\n" "${_TOKEN_VARIABLE}"'
        # The empty helper turns off the machine's own, which would store the token.
        helpers = ("", f"!f() {{ {answer}; }}; f")
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {_TOKEN_VARIABLE: self.token, "GIT_CONFIG_COUNT": str(first + len(helpers))}
        for index, helper in enumerate(helpers, first):
            variables[f"GIT_CONFIG_KEY_{index}"] = f"credential.{self.url}.helper"
            variables[f"GIT_CONFIG_VALUE_{index}"] = helper
        return variables


@contextmanager
def logged_in(login: GitLogin | None) -> Iterator[None]:
    """For the calls to git that others make, such as for a private starter on the same forge."""
    variables = login.environment() if login else {}
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(earlier)
