"""The IPython extension: `%load_ext keelway.compat.notebook`, or `%load_ext kedro.ipython`."""

from keelway.compat.notebook.extension import load_ipython_extension

__all__ = ["load_ipython_extension"]
