"""Makes a new file that is open to the same people as the file that it stands in for."""

import os
import stat
import sys
from contextlib import suppress

from keelway_plugins.datasets.storage.drafts import NEW_FILE

_ACCESS_LIST = "system.posix_acl_access"


def create_like(path: str, model_path: str, model: os.stat_result) -> int:
    """Create `path` and return its descriptor. At no moment is it more open than the model."""
    descriptor = os.open(path, NEW_FILE, model.st_mode & 0o600)
    if sys.platform != "win32":
        mode = stat.S_IMODE(model.st_mode)
        if not (
            _give(descriptor, model.st_uid, model.st_gid) or _give(descriptor, -1, model.st_gid)
        ):
            # What the model's group may do must not pass to another group.
            mode &= ~0o070 | (mode & 0o007) << 3
        elif sys.platform == "linux":
            with suppress(OSError):
                os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(model_path, _ACCESS_LIST))
        # Some mounted shares have no modes to set.
        with suppress(OSError):
            os.fchmod(descriptor, mode)
    return descriptor


def _give(descriptor: int, owner: int, group: int) -> bool:
    try:
        os.fchown(descriptor, owner, group)
    except OSError:
        return False
    return True
