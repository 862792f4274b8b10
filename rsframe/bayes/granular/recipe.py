"""What the granular method learns besides counts: groups, their cells and their weights."""

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Group:
    """Attributes whose granules share one table.

    Attributes
    ----------
    attributes
        Their positions, one for each axis of the table.
    cells
        For each attribute, the cell of each code, or None where the codes are the cells.
    ordered
        For each attribute, how many leading cells are ordered bins.
    blend
        Pairs of bandwidth and weight. The table is the weighted sum of one term for each bandwidth.
    correction
        What is added to that sum, cell by cell with the classes last, in thousandths. May be empty.
    """

    attributes: tuple[int, ...]
    cells: tuple[tuple[int, ...] | None, ...]
    ordered: tuple[int, ...]
    blend: tuple[tuple[float, float], ...] = ()
    correction: tuple[int, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Recipe:
    """The groups of a model, single attributes first."""

    groups: tuple[Group, ...]

    def to_json(self) -> dict[str, Any]:
        """Return the recipe as plain lists and dicts."""
        return {
            "groups": [
                {
                    "attributes": list(group.attributes),
                    "cells": [None if cells is None else list(cells) for cells in group.cells],
                    "ordered": list(group.ordered),
                    "blend": [list(pair) for pair in group.blend],
                    "correction": list(group.correction),
                }
                for group in self.groups
            ]
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """Rebuild a recipe from the result of `to_json`."""
        return cls(
            tuple(
                Group(
                    tuple(group["attributes"]),
                    tuple(None if cells is None else tuple(cells) for cells in group["cells"]),
                    tuple(group["ordered"]),
                    tuple((bandwidth, weight) for bandwidth, weight in group["blend"]),
                    tuple(group["correction"]),
                )
                for group in saved["groups"]
            )
        )
