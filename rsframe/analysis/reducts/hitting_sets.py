"""Minimal hitting sets, by Murakami and Uno's MMCS, with Python integers as bit sets.

A hitting set holds an element of each given set. It is minimal if each of its elements is the
only one that hits some set, which is then *critical* for that element.
"""

import random
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Node = tuple[tuple[int, ...], list[int], int, int]
"""The chosen elements, the critical sets of each, the sets not yet hit, and the elements left."""

# The size of the search is judged from so many nodes at each depth.
_SAMPLED_NODES = 100


class HittingSets:
    """The minimal hitting sets of the rows of a matrix of flags, which has small sets first."""

    def __init__(self, flags: NDArray[np.bool_]) -> None:
        # The smallest set gets the highest bit, which is the one that Python finds at once.
        self._sets, self._hit_by = _as_integers(flags[::-1]), _as_integers(flags[::-1].T)
        every_set = (1 << len(flags)) - 1
        self._missed_by = [every_set ^ sets for sets in self._hit_by]
        self._root: Node = (), [], every_set, (1 << flags.shape[1]) - 1

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        nodes = [self._root]
        while nodes:
            node = nodes.pop()
            if node[2]:
                nodes += self._children(node)
            else:
                yield node[0]

    def estimate(self) -> float:
        """About how many there are, from a random sample of the search's branches."""
        nodes, stands_for, total, lots = [self._root], 1.0, 0.0, random.Random(0)
        while nodes:
            unfinished = [node for node in nodes if node[2]]
            total += stands_for * (len(nodes) - len(unfinished))
            if len(unfinished) > _SAMPLED_NODES:
                stands_for *= len(unfinished) / _SAMPLED_NODES
                unfinished = lots.sample(unfinished, _SAMPLED_NODES)
            nodes = [child for node in unfinished for child in self._children(node)]
        return total

    def _children(self, node: Node) -> list[Node]:
        """Each way to hit one more set that leaves every chosen element a critical set."""
        chosen, critical, unhit, left = node
        options = self._sets[unhit.bit_length() - 1] & left
        children = []
        while options:
            element = options.bit_length() - 1
            options ^= 1 << element
            missed = self._missed_by[element]
            still = [sets & missed for sets in critical]
            if all(still):
                still.append(unhit & self._hit_by[element])
                # Later options are barred, so that no hitting set is found twice.
                children.append(((*chosen, element), still, unhit & missed, left & ~options))
            else:
                left ^= 1 << element
        return children


def _as_integers(flags: NDArray[np.bool_]) -> list[int]:
    rows = np.packbits(flags, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in rows]
