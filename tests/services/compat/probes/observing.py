"""Records what calls give, in a form that two engines can be compared by."""

import builtins
import json
import logging
import warnings
from pathlib import Path

import kedro
from kedro.config import MissingConfigException
from kedro.io import core
from kedro.pipeline.pipeline import (
    CircularDependencyError,
    ConfirmNotUniqueError,
    OutputNotUniqueError,
    PipelineError,
)
from kedro.utils import KedroExperimentalWarning
from kedro.validation import exceptions
from omegaconf import errors
from yaml.parser import ParserError

_ERRORS = {
    "CircularDependencyError": CircularDependencyError,
    "ConfirmNotUniqueError": ConfirmNotUniqueError,
    "GrammarParseError": errors.GrammarParseError,
    "InterpolationKeyError": errors.InterpolationKeyError,
    "InterpolationResolutionError": errors.InterpolationResolutionError,
    "UnsupportedInterpolationType": errors.UnsupportedInterpolationType,
    **{name: getattr(exceptions, name) for name in dir(exceptions) if name.endswith("Error")},
    "MissingConfigException": MissingConfigException,
    "OutputNotUniqueError": OutputNotUniqueError,
    "ParserError": ParserError,
    "PipelineError": PipelineError,
    **{name: getattr(core, name) for name in dir(core) if name.endswith("Error")},
    **{name: getattr(builtins, name) for name in dir(builtins) if name.endswith("Error")},
}
_WARNINGS = {
    "deprecated": kedro.KedroDeprecationWarning,
    "new": KedroExperimentalWarning,
    "warns": UserWarning,
}
_observed = {}
logging.disable(logging.CRITICAL)


def observe(label, action):
    """An error is recorded as every `except` clause that would catch it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # OmegaConf's word to Kedro, and not Kedro's to its user.
        warnings.filterwarnings("ignore", r"register_new_resolver\(\) is deprecated")
        try:
            outcome = {"gives": json.loads(json.dumps(action(), default=_plain))}
        except Exception as error:
            outcome = {"raises": [n for n, kind in _ERRORS.items() if isinstance(error, kind)]}
    for name, kind in _WARNINGS.items():
        if any(issubclass(warning.category, kind) for warning in caught):
            outcome[name] = True
    assert label not in _observed
    _observed[label] = outcome
    return outcome


def _plain(value):
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else repr(value)


def report():
    Path("observed.json").write_text(json.dumps(_observed))
