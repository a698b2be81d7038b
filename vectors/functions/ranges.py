"""The values that each input of a function may take."""

from contextlib import suppress

from fixedpoint.execution.user_functions import leaves
from fixedpoint.formats import FixedFormat
from vectors.functions.function import OwnFunction
from vectors.functions.layouts import named_leaves
from vectors.support.ranges import Range, Ranges, with_ranges


def ranges_of(function: OwnFunction, given: Ranges | None) -> list[Range]:
    """One for each input. Without a range, it keeps to its parameter's default, or else a number spans its type."""
    found = {name: Range(name, f, f.low, f.high, False) for name, f in function.inputs.items()}
    # An integer often counts a loop's rounds, and the largest would never end.
    found = {name: each if isinstance(each.format, FixedFormat) else each.usual for name, each in found.items()}
    for parameter, default in function.defaults.items():
        inputs = named_leaves(parameter, function.parameters[parameter])
        with suppress(TypeError, ValueError):  # A default such as None is no value of the type.
            for (name, f), value in zip(inputs, leaves(default), strict=True):
                code = f.code(f.number.exactly(value) if isinstance(f, FixedFormat) else value)
                found[name] = Range(name, f, code, code)
    return with_ranges(found.values(), given, function.name)
