"""Remember the expressions that scored a frame, for the next frame like it."""

from collections.abc import Callable
from typing import Any, TypeVar

from rsframe.measures.thresholds import Thresholds

Built = TypeVar("Built")

_MOST_ENTRIES = 32


class Memo:
    """Building a model's expressions takes far longer than running them on a few rows."""

    def __init__(self) -> None:
        self._entries: list[tuple[str, object, Any]] = []

    def recall(self, arguments: object, columns: object, build: Callable[[], Built]) -> Built:
        """What `build` gave for the same plain arguments and equal columns, or gives now."""
        if not _is_plain(arguments):
            return build()
        # As text, 1 differs from True and from 1.0.
        spelled = repr(arguments)
        for known, known_columns, built in self._entries:
            if known == spelled and known_columns == columns:
                return built  # type: ignore[no-any-return]
        built = build()
        # The list is replaced, not changed, as another thread may be reading it.
        self._entries = [(spelled, columns, built), *self._entries[: _MOST_ENTRIES - 1]]
        return built

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy starts empty, so that a pickled model stays small."""
        return Memo, ()


def _is_plain(value: object) -> bool:
    """Whether a value's `repr` tells all about it."""
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | Thresholds)
