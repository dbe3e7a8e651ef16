"""`keelway run`"""

from keelway.cli.commands.run.flags import run

__all__ = ["run"]
