"""Lets teams write `keelway new --starter {{ cookiecutter.company }}`."""

from keelway_starters import Starter

STARTER = Starter("{{ cookiecutter.url }}", directory="starter")
