"""Marks as people write them, and the rule that makes one right or wrong."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.columns import FLAGS, NO_NUMBER, normalized
from dllm.data.settings import ReadSettings

USUAL_CREDIT = 0.5
EXCUSED = [
    *("a", "ab", "abs", "absent", "away", "ill", "sick", "ex", "exc", "excused", "exempt", "off sick", "off ill"),
    *("did not sit", "not sat", "no show"),
    *("krank", "fehlt", "abwesend", "entschuldigt", "absente", "malade", "dispensé", "dispensée", "ausente", "assente"),
    *("afwezig", "ziek", "缺考", "欠席", "결석"),
]
UNANSWERED = [*NO_NUMBER, "", "?", "--", "blank", "skip", "skipped", "omitted", "missing", "dna", "not attempted"]
EXPECTED = "0 or 1 (or true/false, yes/no)"
NUMBER = r"\d+(?:[.,]\d*)?(?:e[+-]?\d+)?|[.,]\d+"


class Marks(NamedTuple):
    points: np.ndarray
    """NaN where there is no mark."""
    out_of: np.ndarray
    """What the cell itself says, as `3/4`, `75%` and a tick do. NaN for a plain number."""
    excused: np.ndarray
    unreadable: np.ndarray

    @classmethod
    def parse(cls, spelled: pd.Index) -> Self:
        """One mark for each text."""
        for part, decimals in {"¼": ".25", "½": ".5", "¾": ".75"}.items():
            spelled = spelled.str.replace(f" ?{part}", decimals, regex=True)
        words = normalized(spelled, "NFKC").str.lower().str.strip().str.rstrip(".\ufe0f")
        words = words.str.replace(r"^-+ ?/ ?[\d.,]+$", "", regex=True)
        parts = words.str.extract(rf"^\+?({NUMBER}) ?(?:/ ?({NUMBER})|(%))?$").replace(",", ".", regex=True)
        points, out_of = (parts[column].to_numpy(dtype=float, na_value=np.nan) for column in (0, 1))
        # Alone, an x could as well mark what was right.
        ticked = any(FLAGS.get(word) == 1 for word in words) or ("1" in words and "0" not in words)
        flag = words.map(FLAGS | ({"x": 0.0} if ticked else {})).to_numpy(dtype=float)
        out_of = np.select([~np.isnan(flag), parts[2].notna()], [1, 100], out_of)
        points = np.where(np.isnan(flag), points, flag)
        excused = words.str.strip("()[].").isin(EXCUSED) | words.str.match(r"absent\b")
        unreadable = (np.isnan(points) & ~excused & ~words.isin(UNANSWERED)) | np.isinf(points) | (out_of == 0)
        return cls(np.where(unreadable, np.nan, points), out_of, excused, unreadable)

    def at(self, places: Any) -> Self:
        return type(self)(*(column[places] for column in self))

    def shares(self, maximum: np.ndarray | float) -> np.ndarray:
        return self.points / np.where(np.isnan(self.out_of), maximum, self.out_of)


def is_right(shares: np.ndarray, how: ReadSettings) -> np.ndarray:
    return shares >= (how.credit or USUAL_CREDIT) - 1e-9


def account_for(how: ReadSettings, account: Account, *, excused: int, part_marks: int, blanks: int) -> None:
    account.note("Marks that say absent or excused, left out", int(excused))
    rule = f"from {how.credit or USUAL_CREDIT:.0%} of the maximum (see --credit)"
    account.note(f"Part marks, which count as right {rule}", int(part_marks))
    fate = "counted as wrong" if how.blank == "wrong" else "left out as not answered (see --blank)"
    account.note(f"Blank marks, {fate}", int(blanks))
    account.blanks += int(blanks)


def stands_out(points: np.ndarray) -> bool:
    """Whether the highest mark is likelier a slip, or a code such as 99, than the maximum."""
    values, counts = np.unique(points[points > 0], return_counts=True)
    if len(values) < 2:
        return False
    lone = counts[-1] == 1 and values[-2] == 1 and counts[-2] > 2 and values[-1] > 2
    return bool(lone or values[-1] >= 8 * max(values[-2], 1))
