"""Keelway, under the name that Kedro projects and plugins import."""

from keelway.compat import modules
from keelway.kedro_names import KEDRO_VERSION

__keelway__ = True
__version__ = KEDRO_VERSION

modules.serve(__name__)
