"""Where cubit keeps what Orion lacks."""

from fixedpoint import Format

_CORE_TRAITS = ("add", "sub", "mul", "div", "rem")


def cubit_module(f: Format) -> str:
    return f"cubit::{f.name.removeprefix('cubit_')}"


def vector_path(size: int, f: Format) -> str:
    return f"{cubit_module(f)}::types::vec{size}::Vec{size}"


def cubit_function(op: str, f: Format) -> str | None:
    """The path that Cairo calls, or `None` for an operator that is found as Orion's are."""
    trait, _, name = op.partition(".")
    match trait, name.split("_"):
        case "vec2" | "vec3" | "vec4", _ if name in _CORE_TRAITS:
            return f"{name.title()}::{name}"
        case "vec2" | "vec3" | "vec4", [method, *_]:
            return f"{vector_path(int(trait[-1]), f)}Impl::{method}"
        case "simplex3" | "rand", _:
            return f"{cubit_module(f)}::procgen::{trait}::{name.replace('int_', f'u{f.high.bit_length()}_')}"
        case "fp", ["max" | "min"]:
            return f"{cubit_module(f)}::math::comp::{name}"
        case "fp", ["pack" | "unpack"]:
            return f"{cubit_module(f)}::types::fixed::PackFixed::{name}"
        case "fp", ["from", source] if source != "felt":
            return "Into::into"
        case "fp", ["try", "from", _]:
            return "TryInto::try_into"
    return None
