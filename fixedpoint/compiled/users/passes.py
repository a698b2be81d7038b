"""Handing a user's function to Numba, with each operation turned into a site whose meaning `operations` gives."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numba
from numba import types
from numba.core import analysis, compiler, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import DeadBranchPrune, IRProcessing

from fixedpoint.compiled import OPTIONS, UNDECIDED
from fixedpoint.compiled.users import allow_lists, operations
from fixedpoint.compiled.users.operations import Constant, Meaning, Step, Stop
from fixedpoint.compiled.users.sites import Site, perform
from fixedpoint.compiled.users.values import Known, Refusal

# Numba's meaning of these is Python's, for the types that a site can give.
_LEFT_ALONE = {"build_tuple", "getitem", "static_getitem", "getiter", "iternext", "pair_first", "pair_second"}
_LEFT_ALONE |= {"exhaust_iter", "cast", "null", "undef"}


class Compilation:
    """A user's function and those that it calls, each compiled once."""

    def __init__(self) -> None:
        self.reason = ""
        """The first thing that could not be compiled."""
        self.active: list[FunctionType] = []
        self._dispatchers: dict[FunctionType, Any] = {}
        self._numbers = count()
        self._pipeline = type("Pipeline", (_Pipeline,), {"compilation": self})

    def compiled(self, function: FunctionType) -> Any:
        if function not in self._dispatchers:
            self._check(copy := allow_lists.bare(function))
            options = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
            self._dispatchers[function] = numba.njit(pipeline_class=self._pipeline, **options)(copy)
        if self._dispatchers[function].py_func in self.active:
            raise Refusal(f"{function.__name__} calls itself")
        return self._dispatchers[function]

    def _check(self, function: FunctionType) -> None:
        """Numba sees only functions that pass this."""
        code = function.__code__
        if not (allow_lists.is_users(function.__globals__) or allow_lists.is_ours(function)):
            raise Refusal(f"it calls {code.co_name}, of the library {function.__globals__['__name__']}")
        if unlisted := allow_lists.unlisted_instruction(code):
            self.reason = self.reason or f"{Path(code.co_filename).name}:{unlisted[0]}: it uses {unlisted[1]}"
            raise Refusal(self.reason)

    def site(self, meaning: Callable[..., Meaning], place: Any) -> Site:
        def refuse(refusal: Refusal) -> None:
            self.reason = self.reason or f"{Path(place.filename).name}:{place.line}: {refusal}"

        return Site(meaning, next(self._numbers), self.compiled, refuse)


class _Pipeline(compiler.CompilerBase):
    compilation: Compilation

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_HideConstants, IRProcessing)
        passes.add_pass_after(_MakeSites, DeadBranchPrune)  # By then, `if x is None` is settled.
        passes.add_pass_after(_CheckMerges, NopythonTypeInference)
        passes.finalize()
        self.state.compilation = self.compilation
        return [passes]

    def compile_extra(self, function: FunctionType) -> Any:
        self.compilation.active.append(function)
        try:
            return super().compile_extra(function)
        finally:
            self.compilation.active.pop()


class _Pass(FunctionPass):
    def __init__(self) -> None:  # Numba's own is abstract.
        super().__init__()


@register_pass(mutates_CFG=False, analysis_only=False)
class _HideConstants(_Pass):
    """Numba would inline an inner function by rules of its own, and settle a branch on any global by itself."""

    _name = "fixedpoint_hide_constants"

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                value, place = statement.value, statement.loc
                if isinstance(value, ir.Expr) and value.op == "make_function":
                    statement.value = ir.Global("inner", _inner_function(value, state.func_id.func), place)
                elif isinstance(value, ir.Const) and isinstance(value.value, CodeType):
                    statement.value = ir.Const(None, place)  # The inner function holds its code already.
                elif isinstance(value, ir.Global | ir.FreeVar) and not _is_settled(value.value):
                    statement.value = ir.Expr("hidden", place, constant=value.value)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _inner_function(made: Any, outer: FunctionType) -> FunctionType:
    if made.defaults or made.code.co_kwonlyargcount or made.code.co_freevars:
        raise Refusal(f"its inner function {made.code.co_name} has defaults, keyword-only parameters or a closure")
    return FunctionType(made.code, outer.__globals__)


def _is_settled(value: Any) -> bool:
    """Whether Numba may see a global. Its own code for branches and slices names `bool` and `slice`."""
    return value is None or type(value) in (bool, int) or value is bool or value is slice


@register_pass(mutates_CFG=False, analysis_only=False)
class _MakeSites(_Pass):
    _name = "fixedpoint_make_sites"

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        rewriter = _Rewriter(state.compilation, blocks)
        # Every loop has a jump to a block that comes no later.
        loops = {to for label, block in blocks.items() for to in block.terminator.get_targets() if to <= label}
        for label, block in blocks.items():
            start = rewriter.unset_flags(block) if label == min(blocks) else []
            if label in loops:
                start += rewriter.site(block.scope, block.loc, None, Step)
            block.body = [*start, *(new for old in block.body for new in rewriter.rewritten(old, block.scope))]
        state.func_ir._definitions = build_definitions(blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckMerges(_Pass):
    """Where two paths meet, Numba turns a `bool` into an `int`, or a named tuple into a plain one. Python does not."""

    _name = "fixedpoint_check_merges"

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for each in block.find_insts(ir.Assign):
                merged, op = state.typemap[each.target.name], getattr(each.value, "op", "")
                if op == "cast":  # It comes before each `return`.
                    merged = state.return_type
                elif op != "phi" and not isinstance(each.value, ir.Var):
                    continue
                sources = each.value.list_vars() if op else [each.value]
                kinds = {state.typemap[source.name] for source in sources} - {types.none}
                if any(_classes(kind) != _classes(merged) for kind in kinds):
                    raise Refusal(f"a value in {state.func_id.func_name} is not always of one type")
        return False


def _classes(kind: Any) -> Any:
    """What Python can tell apart, among the types that Numba would merge."""
    if isinstance(kind, types.Optional):
        return _classes(kind.type)
    if isinstance(kind, types.BaseTuple):
        return getattr(kind, "instance_class", tuple), *map(_classes, kind)
    return isinstance(kind, types.Boolean)


def _refused(what: str, *_: Any) -> Meaning:
    raise Refusal(f"it uses {what}")


def _looped_over(blocks: dict[int, Any]) -> set[str]:
    """The temporary variables that go straight to a `for`, or to a call of `zip` or its kin."""
    values = {each.target.name: each.value for block in blocks.values() for each in block.find_insts(ir.Assign)}
    found = []
    for value in values.values():
        if isinstance(value, ir.Expr) and value.op == "getiter":
            found.append(value.value)
        elif isinstance(value, ir.Expr) and value.op == "call":
            function: Any = values.get(value.func.name)
            if getattr(function, "op", "") == "hidden" and any(function.constant is f for f in operations.ITERATORS):
                found += value.args
    return {variable.name for variable in found if variable.is_temp}


def _check_is_set(is_set: bool) -> None:
    if not is_set:
        raise UnboundLocalError


def _read_before_set(blocks: dict[int, Any]) -> set[str]:
    """The variables that some path through a function reads before it sets them."""
    names = analysis.compute_use_defs(blocks)
    needed = {label: set(used) for label, used in names.usemap.items()}
    for _ in blocks:  # No path without a repeat is longer.
        for label, block in blocks.items():
            needed[label].update(*(needed[after] - names.defmap[label] for after in block.terminator.get_targets()))
    return needed[min(blocks)]


class _Rewriter:
    def __init__(self, compilation: Compilation, blocks: dict[int, Any]) -> None:
        self.compilation = compilation
        self.slices = {s.target.name for b in blocks.values() for s in b.find_insts(ir.Assign) if _is_slice(s.value)}
        self.looped_over = _looped_over(blocks)
        entry = blocks[min(blocks)]
        # Numba would read a variable that was never set as zero, so each that may be gets a flag.
        self.flags = {name: entry.scope.redefine("$is_set", entry.loc) for name in sorted(_read_before_set(blocks))}

    def unset_flags(self, block: Any) -> list[Any]:
        return [ir.Assign(ir.Const(False, block.loc), flag, block.loc) for flag in self.flags.values()]

    def site(self, scope: Any, place: Any, result: Any, meaning: Callable[..., Meaning], *operands: Any) -> list[Any]:
        function, known = scope.redefine("$perform", place), scope.redefine("$site", place)
        call = ir.Expr.call(function, [known, *operands], (), place)
        return [
            ir.Assign(ir.Global("perform", perform, place), function, place),
            ir.Assign(ir.Global("site", Known(self.compilation.site(meaning, place)), place), known, place),
            ir.Assign(call, result or scope.redefine("$nothing", place), place),
        ]

    def rewritten(self, statement: Any, scope: Any) -> Iterator[Any]:
        place, target = statement.loc, getattr(statement, "target", None) if isinstance(statement, ir.Assign) else None
        site = partial(self.site, scope, place)
        for variable in statement.list_vars()[: -1 if target else None]:
            if flag := self.flags.get(variable.name):
                yield from site(None, lambda is_set: operations.Invocation("user", _check_is_set, [is_set]), flag)
        if target and isinstance(statement.value, ir.Expr) and statement.value.op == "getitem":
            yield from site(None, operations.check_index, statement.value.value, statement.value.index)
        if isinstance(statement, ir.Raise):
            yield from (
                site(None, operations.raising, statement.exception)
                if statement.exception
                else site(None, lambda: Stop(UNDECIDED))
            )
            yield ir.StaticRaise(RuntimeError, (), place)
        elif target and (operation := self._operation(statement.value, target.name in self.looped_over)):
            yield from site(target, *operation)
        elif isinstance(statement, ir.Assign | ir.Jump | ir.Branch | ir.Return | ir.Del | ir.PopBlock):
            yield statement
        else:
            yield from site(None, partial(_refused, "a statement that changes something"))
            if statement.is_terminator:
                yield statement
        if target and (flag := self.flags.get(target.name)):
            yield ir.Assign(ir.Const(True, place), flag, place)

    def _operation(self, value: Any, is_looped_over: bool) -> tuple[Any, ...] | None:
        """The meaning of the right side of an assignment, and its operands; or `None` if Numba's own is right."""
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            is_plain = _is_slice(value) or (type(value) is ir.Const and _is_small(value.value))
            return None if is_plain else (lambda: Constant(value.value),)
        if not isinstance(value, ir.Expr):
            return None
        match value.op:
            case "binop" | "inplace_binop":
                function = value.fn if value.op == "binop" else value.immutable_fn
                return partial(operations.operate, function), value.lhs, value.rhs
            case "hidden":
                return (lambda: Constant(value.constant),)
            case "unary":
                return partial(operations.operate, value.fn), value.value
            case "getattr":
                return partial(operations.attribute, value.attr), value.value
            case "call" if not (value.vararg or value.varkwarg):
                names, keywords = zip(*value.kws, strict=True) if value.kws else ((), ())
                if value.func.name in self.slices:
                    return None
                return partial(operations.call, names, is_looped_over), value.func, *value.args, *keywords
            case "build_list":
                value.op = "build_tuple"
        return None if value.op in _LEFT_ALONE else (partial(_refused, value.op),)


def _is_slice(value: Any) -> bool:
    return isinstance(value, ir.Global) and value.value is slice


def _is_small(value: Any) -> bool:
    return value is None or (isinstance(value, int) and abs(value) < 1 << 63)
