"""Sorts responses, by packing each into one integer: that is ten times as fast as finding the order of the rows."""

import numpy as np

from dllm.data.threads import in_blocks, together

Columns = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def sort_responses(student: np.ndarray, exercise: np.ndarray, correct: np.ndarray, time: np.ndarray) -> Columns:
    """By student, then time, exercise and outcome. Undated responses come last."""
    exercise_bits = _bits(exercise.max(initial=0))
    room = 62 - _bits(student.max(initial=0)) - exercise_bits
    moments, moment, earliest, moment_bits = _moments(time, room)
    if moment_bits > room:
        order = np.lexsort((correct, exercise, time, student))
        return student[order].astype(np.int64), exercise[order].astype(np.int64), correct[order], time[order]
    packed, exercises, outcomes = np.empty(len(time), np.int64), np.empty(len(time), np.int64), np.empty_like(correct)
    times = np.empty_like(time) if moment_bits else time

    def pack(rows: slice) -> None:
        key = student[rows].astype(np.int64) << moment_bits
        if moment_bits:
            key |= moment[rows].astype(np.int64) - earliest
        packed[rows] = (key << exercise_bits | exercise[rows]) << 1 | correct[rows]

    def unpack(rows: slice) -> None:
        key = packed[rows]
        outcomes[rows], exercises[rows] = key & 1, key >> 1 & 2**exercise_bits - 1
        key >>= exercise_bits + 1
        if moment_bits:
            own = key & 2**moment_bits - 1
            times[rows] = own + earliest if moments is None else moments[own]
            key >>= moment_bits

    in_blocks(len(packed), pack)
    if half := len(packed) // 2:
        packed.partition(half)
        together(len(packed), packed[:half].sort, packed[half:].sort)
    in_blocks(len(packed), unpack)
    return packed, exercises, outcomes, times


def _bits(most: float) -> int:
    return int(most).bit_length()


def _moments(time: np.ndarray, room: int) -> tuple[np.ndarray | None, np.ndarray, int, int]:
    """The times as whole numbers: themselves if they are whole and fit in `room` bits, or else their ranks.

    Gives the time of each rank if there are ranks, the numbers, the least of them, and the bits that their range needs.
    """
    if np.isnan(time[:1]).all() and np.isnan(time).all():
        return None, time, 0, 0
    earliest, latest = time.min(), time.max()
    fits = earliest > -(2**52) and latest < 2**52 and _bits(latest - earliest) <= room
    if fits and all(in_blocks(len(time), lambda rows: (np.rint(time[rows]) == time[rows]).all())):
        return None, time, int(earliest), _bits(latest - earliest)
    moments, ranks = np.unique(time, return_inverse=True)
    return moments, ranks, 0, _bits(len(moments) - 1)
