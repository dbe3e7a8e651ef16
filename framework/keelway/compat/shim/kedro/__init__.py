"""Keelway, under the name that Kedro projects and plugins import."""

from keelway.compat import KEDRO_VERSION, modules

__keelway__ = True
__version__ = KEDRO_VERSION

modules.serve(__name__)
