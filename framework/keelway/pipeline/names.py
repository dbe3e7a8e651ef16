"""What the parts of a dataset name mean: `params:` before it, and `@format` after it."""

from keelway.errors import InvalidValueError

PARAMETER_PREFIX = "params:"
ALL_PARAMETERS = "parameters"
# In the inputs of a node with `each`, it stands for the key, and is no dataset.
PARTITION_KEY = "partition:key"


def is_parameter(name: str) -> bool:
    return name.startswith(PARAMETER_PREFIX) or name == ALL_PARAMETERS


def without_format(name: str) -> str:
    """`trips@pandas` and `trips@spark` are one dataset, `trips`, as far as order goes."""
    # `@team` is a name, and no format of a dataset without one.
    if "@" not in name[1:]:
        return name
    dataset, _, data_format = name.partition("@")
    if "@" in data_format:
        raise InvalidValueError(f"The dataset name '{name}' has more than one '@'. Keep one.")
    return dataset
