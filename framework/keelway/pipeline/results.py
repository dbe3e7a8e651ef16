"""Gives the value that a node's function returned the names of the node's outputs."""

import warnings
from collections import deque
from collections.abc import Iterator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from keelway.errors import InvalidValueError, KeelwayWarning

Names = str | list[str] | dict[str, str] | None


def name_results(node: object, outputs: Names, result: Any) -> dict[str, Any]:
    if type(result) in (CoroutineType, AsyncGeneratorType):
        result = _awaited(node, result)
    if isinstance(outputs, str):
        return {outputs: result}
    if not outputs:
        if isinstance(result, GeneratorType):
            deque(result, maxlen=0)  # Its body runs only as it is read.
        elif result is not None:
            warnings.warn(
                f"Node {node} has no outputs, so the {type(result).__name__} that it returned "
                "is dropped. Give the node an output to keep it.",
                KeelwayWarning,
                stacklevel=3,
            )
        return {}
    if isinstance(result, GeneratorType):
        chunks = (_split(node, outputs, chunk) for chunk in result)
        return _streams(chunks, outputs.values() if isinstance(outputs, dict) else outputs)
    return _split(node, outputs, result)


def _awaited(node: object, result: Any) -> Any:
    # Together these take 30 ms to import.
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    if isinstance(result, AsyncGeneratorType):
        raise InvalidValueError(
            f"Node {node} is an 'async def' that yields. Make it a plain generator, or return "
            "all its results at once."
        )
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # As in a notebook. A thread has room for only one loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, result).result()
    return asyncio.run(result)


def _split(node: object, outputs: list[str] | dict[str, str], result: Any) -> dict[str, Any]:
    if isinstance(outputs, dict):
        if isinstance(result, dict) and result.keys() == outputs.keys():
            return {name: result[key] for key, name in outputs.items()}
        expected = f"a dict with the keys {list(outputs)}"
        found = f"the keys {list(result)}" if isinstance(result, dict) else None
    else:
        if isinstance(result, list | tuple) and len(result) == len(outputs):
            return dict(zip(outputs, result, strict=True))
        expected = f"a list or tuple of {len(outputs)} value(s)"
        found = f"{len(result)}" if isinstance(result, list | tuple) else None
    raise InvalidValueError(
        f"Node {node} must return {expected}, one for each output, but it returned "
        f"{found or f'one {type(result).__name__}'}. Change the function or the node's outputs."
    )


def _streams(chunks: Iterator[dict[str, Any]], names: Any) -> dict[str, Any]:
    """One generator for each output. Unlike `itertools.tee`, it keeps no chunk once it is read."""
    unread: dict[str, deque[Any]] = {name: deque() for name in names}

    def stream(name: str) -> Iterator[Any]:
        while True:
            if not unread[name]:
                chunk = next(chunks, None)
                if chunk is None:
                    return
                for output, value in chunk.items():
                    unread[output].append(value)
            yield unread[name].popleft()

    return {name: stream(name) for name in unread}
