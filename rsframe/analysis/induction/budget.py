"""The limit on the number of rules, which a search meets early and not after hours."""

from collections import deque
from collections.abc import Iterable

from rsframe.analysis.induction.conditions import Premise
from rsframe.errors import LimitError
from rsframe.runtime.progress import Advance

MOST_PREMISES = 20_000
MOST_WORK = 10**9  # premises × entries
_RECENT = 20


class Budget:
    """Refuses a search as soon as it is plain that it needs too many rules."""

    def __init__(self, entries: int, advice: str, advance: Advance) -> None:
        self._entries, self._advice, self._advance = entries, advice, advance
        self._most = min(MOST_PREMISES, max(MOST_WORK // entries, 500))
        self._spent, self._covered = 0, 0.0

    def spend(
        self, covering: Iterable[tuple[Premise, float]], left: float, later: float = 0
    ) -> list[Premise]:
        """Collect the premises that cover the weight `left`, with `later` to be covered next.

        Each premise comes with the weight that is still left after it.
        """
        premises = []
        recent: deque[float] = deque(maxlen=_RECENT)
        for premise, remaining in covering:
            premises.append(premise)
            recent.append(left - remaining)
            left = remaining
            self._spent += 1
            self._advance(1)
            self._covered += recent[-1]
            # Rules get smaller as the search goes on, so these are low estimates of what is ahead.
            here = left * _RECENT / sum(recent) if len(recent) == _RECENT else 0
            after = later * self._spent / self._covered if self._spent > self._most / 20 else 0
            self.check(self._spent + here + after)
        return premises

    def check(self, premises: float) -> None:
        """Refuse a search that will need so many premises."""
        if premises > self._most:
            raise LimitError(
                f"This algorithm is heading for more than {self._most:,} rules, the limit for "
                f"{self._entries:,} distinct rows. {self._advice}"
            )
