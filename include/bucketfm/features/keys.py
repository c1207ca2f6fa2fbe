"""64-bit keys for IDs. A model stores these keys and never the IDs; changing them is a change of format."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

MISSING = np.uint64(0)
_SPACE, _MINUS, _POINT, _ZERO, _NINE, _E = b" -.09E"
_ODD = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 256


Ids: TypeAlias = pa.Array | pa.ChunkedArray | np.ndarray

KEYED = np.dtype([("key", np.uint64), ("value", np.float64)])


def keyed(ids: Ids) -> np.ndarray:
    """IDs with their keys and values worked out ahead, for a table that is read at every request."""
    ready = np.empty(len(ids), KEYED)
    ready["key"], ready["value"] = hash_ids(ids), id_values(ids)
    return ready


def hash_ids(ids: Ids) -> np.ndarray:
    """The key of each ID's canonical text, so 260, "260" and " 260.0" agree. Null and empty give MISSING."""
    if isinstance(ids, np.ndarray) and ids.dtype == KEYED:
        return ids["key"]
    return _each_id(ids, _hash_integers, _hash_texts, MISSING)


def id_values(ids: Ids) -> np.ndarray:
    """The float64 value of each ID that is made of digits alone and fits an int64, and NaN for any other."""
    if isinstance(ids, np.ndarray) and ids.dtype == KEYED:
        return ids["value"]
    return _each_id(ids, lambda integers: np.where(integers < 0, np.nan, integers), _text_values, np.float64("nan"))


def _each_id(
    ids: Ids, of_integers: Callable[..., np.ndarray], of_texts: Callable[..., np.ndarray], null: np.generic
) -> np.ndarray:
    if isinstance(ids, np.ndarray):
        if ids.dtype.kind == "i":
            return of_integers(ids.astype(np.int64))
        ids = pa.array(ids)
    if isinstance(ids, pa.ChunkedArray):
        found = [_each_id(chunk, of_integers, of_texts, null) for chunk in ids.chunks]
        return found[0] if len(found) == 1 else np.concatenate([np.empty(0, null.dtype), *found])
    kind = ids.type
    if pa.types.is_dictionary(kind):
        of_entries = np.append(_each_id(ids.dictionary, of_integers, of_texts, null), null)
        return of_entries[ids.indices.fill_null(len(ids.dictionary)).to_numpy()]
    if pa.types.is_signed_integer(kind):
        results = _each_id(ids.fill_null(0).to_numpy(), of_integers, of_texts, null)
        if ids.null_count:
            results[ids.is_null().to_numpy(zero_copy_only=False)] = null
        return results
    if not pa.types.is_large_string(kind) and not pa.types.is_string(kind):
        return _each_id(ids.cast(pa.large_string()), of_integers, of_texts, null)
    if not len(ids):
        return np.empty(0, null.dtype)
    _, offsets, text = ids.buffers()
    width = np.dtype(np.int32 if pa.types.is_string(kind) else np.int64)
    bounds = np.frombuffer(offsets, width, len(ids) + 1, width.itemsize * ids.offset).astype(np.int64)
    letters = np.frombuffer(text or b"", np.uint8)
    letters.flags.writeable = False  # One signature, so one compilation.
    results = of_texts(bounds, letters)
    if _find_doubles(bounds, letters, doubles := np.empty(len(ids), np.bool_)):
        texts = ids.filter(doubles).fill_null("0")
        results[doubles] = of_integers(_stand_ins(texts))
    if ids.null_count:
        valid = np.unpackbits(np.frombuffer(ids.buffers()[0], np.uint8), count=ids.offset + len(ids), bitorder="little")
        results[valid[ids.offset :] == 0] = null
    return results


def _stand_ins(texts: pa.Array) -> np.ndarray:
    """An int64 for each ID that was saved as a double, such as 1.43E19: its value if that is exact, or else its bits.

    pandas reads such an ID back as a double, and tools differ in how many digits they write for one.
    """
    doubles = pc.ascii_trim(texts, " ").cast(pa.float64()).to_numpy()
    is_exact = (doubles < 1e16) & (doubles == np.floor(doubles))
    return np.where(is_exact, np.minimum(doubles, 1e16).astype(np.int64), -doubles.view(np.int64))


@njit(cache=True, nogil=True)
def mix(key: np.uint64, other: np.uint64) -> np.uint64:
    """One well-scattered key from two, in order."""
    key = (key ^ (key >> np.uint64(31))) * _ODD + other
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ (key >> np.uint64(32))


@njit(cache=True, nogil=True)
def mix_all(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    mixed = np.empty_like(keys)
    for row in range(len(keys)):
        mixed[row] = mix(keys[row], others[row])
    return mixed


@njit(inline="always")
def _with_letter(key: np.uint64, letter: int) -> np.uint64:
    mixed = (key ^ np.uint64(letter)) * _ODD
    return mixed ^ (mixed >> np.uint64(29))


@njit(inline="always")
def _hash_letters(letters: np.ndarray, start: int, end: int) -> np.uint64:
    key = _ODD
    for at in range(start, end):
        key = _with_letter(key, letters[at])
    return key


@njit(inline="always")
def _canonical_span(letters: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """The text without spaces around it, or an integer's ".0": what sql/canonical.sql keeps."""
    while start < end and letters[start] == _SPACE:
        start += 1
    while start < end and letters[end - 1] == _SPACE:
        end -= 1
    point = end - 1
    while point > start and letters[point] == _ZERO:
        point -= 1
    if point > start and letters[point] == _POINT:
        at = first = start + (letters[start] == _MINUS)
        while at < point and _ZERO <= letters[at] <= _NINE:
            at += 1
        if first < at == point:
            end = point
    return start, end


@njit(cache=True, nogil=True)
def _find_doubles(bounds: np.ndarray, letters: np.ndarray, found: np.ndarray) -> int:
    """Mark and count the texts of a digit, a point, digits, E and an exponent, from 7 on as Java writes them."""
    text, capitals = letters[bounds[0] : bounds[-1]], 0
    for at in range(len(text)):
        capitals += text[at] == _E
    count = 0
    for row in range(len(found) if capitals else 0):
        start, end = _canonical_span(letters, bounds[row], bounds[row + 1])
        found[row] = False
        if 5 <= end - start <= 22 and letters[start + 1] == _POINT:
            digits = 0
            for at in range(start, end):
                digits += _ZERO <= letters[at] <= _NINE
            is_large = letters[end - 3] == _E or (letters[end - 2] == _E and letters[end - 1] >= _ZERO + 7)
            found[row] = is_large and digits == end - start - 2
            count += found[row]
    return count


@njit(cache=True, nogil=True)
def _hash_texts(bounds: np.ndarray, letters: np.ndarray) -> np.ndarray:
    keys = np.empty(len(bounds) - 1, np.uint64)
    for row in range(len(keys)):
        start, end = _canonical_span(letters, bounds[row], bounds[row + 1])
        keys[row] = _hash_letters(letters, start, end) if start < end else MISSING
    return keys


@njit(cache=True, nogil=True)
def _text_values(bounds: np.ndarray, letters: np.ndarray) -> np.ndarray:
    values = np.empty(len(bounds) - 1)
    for row in range(len(values)):
        start, end = _canonical_span(letters, bounds[row], bounds[row + 1])
        value, at = np.uint64(0), start
        while at < end and _ZERO <= letters[at] <= _NINE:
            value = value * np.uint64(10) + np.uint64(letters[at] - _ZERO)
            at += 1
        values[row] = value if start < at == end <= start + 19 and np.int64(value) >= 0 else np.nan
    return values


@njit(cache=True, nogil=True)
def _hash_integers(integers: np.ndarray) -> np.ndarray:
    """A block at a time, one decimal place after another: a loop over each number's own digits mispredicts its end."""
    keys = np.empty(len(integers), np.uint64)
    digits, rest, ten = np.empty((20, _BLOCK), np.uint8), np.empty(_BLOCK, np.uint64), np.uint64(10)
    for start in range(0, len(integers), _BLOCK):
        block, found = integers[start : start + _BLOCK], keys[start : start + _BLOCK]
        largest, places = np.uint64(0), 0
        for row in range(len(block)):
            rest[row] = abs(block[row])
            largest = max(largest, rest[row])
            found[row] = _with_letter(_ODD, _MINUS) if block[row] < 0 else _ODD
        while largest or not places:
            for row in range(len(block)):
                number = rest[row]
                is_written = np.uint64((number != 0) | (places == 0))
                digits[places, row], rest[row] = (np.uint64(_ZERO) + number % ten) * is_written, number // ten
            largest, places = largest // ten, places + 1
        for place in range(places - 1, -1, -1):
            for row in range(len(block)):
                key, digit = found[row], digits[place, row]
                found[row] ^= (key ^ _with_letter(key, digit)) * np.uint64(digit != 0)  # An `if` would be a branch.
    return keys
