"""A tensor's long `data` list, held as an array. A million strings would take far longer than most operators do.

Such lists stand in the JSON values that cases hold. Users only ever get them unpacked.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from fixedpoint import Format
from fixedpoint.formats import (
    BOOL,
    LONG_LIMIT,
    FixedFormat,
    Stored,
    computable,
    holds_python_ints,
    stored_alike,
    to_long,
)
from vectors.cases.decimals import format_list

PACKED_FROM = 1 << 15  # elements


class PackedList:
    """Strings of integers. Whatever their type, `codes` holds them as fixed point would, and so keeps `-0`."""

    def __init__(self, codes: Stored) -> None:
        self.codes = codes

    @staticmethod
    def of(codes: Stored, f: Format) -> "PackedList | None":
        """The list of some flat codes of a format, unless they are bools or reach 2^127."""
        if f is BOOL:
            return None
        if not isinstance(f, FixedFormat):
            codes = codes.astype(f"i{2 * codes.itemsize}" if codes.itemsize < 8 else object)
            codes -= codes < 0
        with suppress(OverflowError):
            return PackedList(to_long(codes) if holds_python_ints(codes) else codes)
        return None

    def codes_in(self, f: Format) -> Stored | None:
        """The reverse of `of`. It is `None` if the format does not hold every element."""
        if isinstance(f, FixedFormat) and f.high >= LONG_LIMIT:
            return to_long(self.codes)
        codes = computable(self.codes)
        if not isinstance(f, FixedFormat):
            codes = codes + (codes < 0)
        return f.pack(codes) if f is not BOOL and f.low <= int(codes.min()) and int(codes.max()) <= f.high else None

    def to_json(self) -> msgspec.Raw:
        return msgspec.Raw(format_list(self.codes))

    def strings(self) -> list[str]:
        return msgspec.json.decode(self.to_json(), type=list[str])

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PackedList):
            own, others = stored_alike([self.codes, other.codes])
            return np.array_equal(own, others)
        return isinstance(other, list) and len(other) == len(self.codes) and other == self.strings()

    def __repr__(self) -> str:
        return f"[{len(self.codes):,} elements]"


def _as_json(value: object) -> msgspec.Raw:
    if not isinstance(value, PackedList):
        raise TypeError(f"JSON cannot hold a {type(value).__name__}")
    return value.to_json()


encode_json = msgspec.json.Encoder(enc_hook=_as_json).encode
encode_sorted_json = msgspec.json.Encoder(enc_hook=_as_json, order="sorted").encode


def tensors_in(value: Any) -> Iterator[dict[str, Any]]:
    """Each object in a JSON value that has `data`."""
    waiting = [value]
    while waiting:
        if type(item := waiting.pop()) is list:
            waiting += item
        elif type(item) is dict:
            if "data" in item:
                yield item
            waiting += [part for name, part in item.items() if name != "data"]


def unpacked(value: dict[str, Any]) -> dict[str, Any]:
    """The same object, in which each packed list has become a plain one."""
    for tensor in tensors_in(value):
        if isinstance(tensor["data"], PackedList):
            tensor["data"] = tensor["data"].strings()
    return value
