"""What is installed beside the framework: entry points, extras, and Keelway's own source."""

from keelway.plugins.entry_points import EntryPoint, entry_points, permitted_entry_points
from keelway.plugins.installation import install_source, missing_extra

__all__ = [
    "EntryPoint",
    "entry_points",
    "install_source",
    "missing_extra",
    "permitted_entry_points",
]
