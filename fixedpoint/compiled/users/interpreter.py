"""Compiling a user's function by running through it once, on variables in place of numbers.

Numba only reads the bytecode into blocks of statements. Each call is written out in place. A block is written once
for each shape of the values that reach it, so a name may hold `None` on one way and a number on another.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

from numba.core import cgutils, compiler, ir
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from fixedpoint.compiled import CannotCompile, cause_of
from fixedpoint.compiled.users import allow_lists, operations, sequences
from fixedpoint.compiled.users.emitter import CAUSE, Emitter, Junction
from fixedpoint.compiled.users.values import Items, Refusal, Variable, as_variable, constant, leaves_of, with_leaves
from fixedpoint.panics import CairoPanic

_MOST_WAYS = 32  # A statement is written at most this often in one call.
_MOST_STATEMENTS = 50_000  # Helpers that each call the next one twice would otherwise keep the compiler for hours.

Place = tuple[int, int]
"""The label of a block, and the number of a statement in it."""


class _Code:
    """A function's blocks of statements. Numba sees only functions that pass the checks here."""

    def __init__(self, function: FunctionType) -> None:
        code, self.globals = function.__code__, function.__globals__
        self.is_users = allow_lists.is_users(self.globals)
        if not (self.is_users or allow_lists.is_ours(function)):
            raise Refusal(f"it calls {code.co_name}, of the library {self.globals['__name__']}")
        if unlisted := allow_lists.unlisted_instruction(code):
            if self.is_users:
                raise CannotCompile(f"{Path(code.co_filename).name}:{unlisted[0]}: it uses {unlisted[1]}")
            raise Refusal(f"it calls {code.co_name}, which does not compile for these arguments")
        try:
            read = compiler.run_frontend(allow_lists.bare(function))
        except (NumbaError, UnsupportedBytecodeError, NotImplementedError, ValueError) as error:
            raise Refusal(f"Numba cannot read {code.co_name}: {str(error).splitlines()[0]}") from None
        self.blocks, self._needed_at_start = read.blocks, read.variable_lifetime.livemap
        assignments = [each for block in self.blocks.values() for each in block.find_insts(ir.Assign)]
        assigned = Counter(each.target.name for each in assignments)
        self.changing = {name for name, count in assigned.items() if count > 1}
        """The names that may hold one constant on one way, and another on the next."""
        self.literals = {each.target.name for each in assignments if _is_literal(each)} - self.changing
        self.has_one_return = sum(isinstance(block.terminator, ir.Return) for block in self.blocks.values()) == 1
        # Every loop has a jump to a block that comes no later.
        self.loops = {to for at, block in self.blocks.items() for to in block.terminator.get_targets() if to <= at}

    def needed(self, label: int, number: int) -> set[str]:
        """The names whose values may still be read, from this statement on."""
        block = self.blocks[label]
        needed = {name for target in block.terminator.get_targets() for name in self._needed_at_start[target]}
        for statement in reversed(block.body[number:]):
            if isinstance(statement, ir.Assign):
                needed.discard(statement.target.name)
            needed.update(_operands(statement))
        return needed


class Interpreter(Emitter):
    def __init__(self, context: Any, builder: Any, limit: Any) -> None:
        super().__init__(context, builder)
        self.steps_left = cgutils.alloca_once_value(builder, limit)
        self.line = ""
        """The place in the user's code that is being compiled, as the start of a reason."""
        self.statements = 0
        self._read = cache(_Code)
        self._active: list[FunctionType] = []

    def inline(self, function: Any, *arguments: Any) -> Any:
        if function in self._active:
            raise Refusal(f"{function.__name__} calls itself")
        if self.statements > _MOST_STATEMENTS:
            raise CannotCompile(f"{self.line}it is too long once each call is written out")
        call = _Call(self, self._read(function), arguments)
        self._active.append(function)
        result = call.run()
        self._active.pop()
        return result

    def count_step(self) -> None:
        left = self.builder.load(self.steps_left)
        self.builder.store(self.builder.sub(left, left.type(1)), self.steps_left)
        self.require(Variable(bool, self.builder.icmp_signed(">", left, left.type(0))))


class _Call:
    """One call of a function. A *way* through it has a block of LLVM's, and a dict of the values of its names."""

    def __init__(self, emitter: Interpreter, code: _Code, arguments: tuple[Any, ...]) -> None:
        self.emitter, self.builder, self.code, self.arguments = emitter, emitter.builder, code, arguments
        self.junctions = defaultdict[Place, Junction](partial(Junction, self.builder))
        self.returns = Junction(self.builder)
        self.pending: list[tuple[Any, dict[str, Any], int, int]] = [(self.builder.block, {}, min(code.blocks), 0)]
        """Each way that is still to be written, with the place of its next statement."""
        self.forked = set[int]()
        """The blocks in which ways have parted. They meet after each statement, or each fork would double them."""

    def run(self) -> Any:
        visits = Counter[Place]()
        while self.pending:
            block, names, label, number = self.pending.pop()
            statement = self.code.blocks[label].body[number]
            if self.code.is_users:
                self.emitter.line = f"{Path(statement.loc.filename).name}:{statement.loc.line}: "
            self.builder.position_at_end(block)
            if number == 0 and label in self.code.loops:
                self.emitter.count_step()
            self.emitter.statements += 1
            visits[label, number] += 1
            try:
                if visits[label, number] > _MOST_WAYS:
                    raise Refusal("a value is not always of one type")
                self._go_on(list(self._execute(statement, names)), label, number + 1)
            except Refusal as refusal:
                if not self._reads_empty_option(statement, names):
                    raise CannotCompile(f"{self.emitter.line}{refusal}") from None
                self.emitter.leave_to_python()  # Python will raise here, and the other ways can still compile.
        return self.returns.result()

    def _reads_empty_option(self, statement: Any, names: dict[str, Any]) -> bool:
        """A `None` that is written out is no Option, and nor is the missing end of a slice."""
        return any(names[name] is None for name in _operands(statement) if name in names.keys() - self.code.literals)

    def _go_on(self, ways: list[tuple[Any, dict[str, Any]]], label: int, number: int) -> None:
        if len(ways) > 1:
            self.forked.add(label)
        for block, names in ways:
            if label in self.forked:
                self.builder.position_at_end(block)
                self._meet(names, label, number)
            else:
                self.pending.append((block, names, label, number))

    def _meet(self, names: dict[str, Any], label: int, number: int) -> None:
        """Join any way that has reached this place with values of the same shapes, in the names still needed."""
        kept = [(name, names[name]) for name in sorted(self.code.needed(label, number) & names.keys())]
        if way := self.junctions[label, number].arrive(kept):
            block, common = way
            self.pending.append((block, dict(common), label, number))

    def _execute(self, statement: Any, names: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Write one statement, and give the ways that go on to the next."""
        if not names.keys() >= _operands(statement):  # Python will raise for a name that is not yet assigned.
            self.emitter.leave_to_python()
            return
        match statement:
            case ir.Assign(target=target):
                for block, value in self.emitter.ways(self._value(statement.value, names)):
                    if not target.is_temp and any(items.is_iterator for items in leaves_of(Items, value)):
                        raise Refusal("it keeps the iterator that enumerate, zip or reversed gives")
                    yield block, names | {target.name: value}
            case ir.Jump():
                self._jump(statement.target, names)
            case ir.Branch():
                self._branch(statement, names)
            case ir.Return():
                result = names[statement.value.name]
                self.returns.arrive(result if self.code.has_one_return else with_leaves(as_variable, result))
            case ir.Raise(exception=ir.Var(name=name)) if type(names[name]) is CairoPanic:
                self.emitter.fail(CAUSE(cause_of("raise")))
            case ir.Raise():
                self.emitter.leave_to_python()
            case _:
                raise Refusal("it uses a statement that changes something")

    def _branch(self, statement: Any, names: dict[str, Any]) -> None:
        condition = names[statement.cond.name]
        if not isinstance(condition, Variable):
            self._jump(statement.truebr if condition else statement.falsebr, names)
            return
        if_true, if_false = self.builder.append_basic_block(), self.builder.append_basic_block()
        self.builder.cbranch(condition.bits, if_true, if_false)
        for block, label in ((if_true, statement.truebr), (if_false, statement.falsebr)):
            self.builder.position_at_end(block)
            self._jump(label, names)

    def _jump(self, label: int, names: dict[str, Any]) -> None:
        """A constant in a changing name becomes a variable, so that ways with different constants can meet."""
        changing = self.code.changing & self.code.needed(label, 0) & names.keys()
        self._meet(names | {name: with_leaves(as_variable, names[name]) for name in changing}, label, 0)

    def _value(self, source: Any, names: dict[str, Any]) -> Any:
        """The right side of an assignment."""
        match source:
            case ir.Var():
                return names[source.name]
            case ir.Arg():
                return self.arguments[source.index]
            case ir.Const():
                return source.value
            case ir.Global(value=ir.UNDEFINED) | ir.FreeVar(value=ir.UNDEFINED):
                return self.emitter.leave_to_python()
            case ir.Global() | ir.FreeVar():
                return constant(source.value)
            case ir.Expr(op="make_function"):
                code = source.code
                if source.defaults or code.co_kwonlyargcount or code.co_freevars:
                    raise Refusal(f"the inner {code.co_name} has defaults, keyword-only parameters or a closure")
                return FunctionType(code, self.code.globals)
            case ir.Expr(op="null"):
                return None
        return _expression(self.emitter, source, lambda variable: names[variable.name])


def _expression(emitter: Emitter, source: Any, read: Callable[[Any], Any]) -> Any:
    match source.op:
        case "binop" | "inplace_binop":
            symbol = source.fn if source.op == "binop" else source.immutable_fn
            return operations.operate(emitter, symbol, read(source.lhs), read(source.rhs))
        case "unary":
            return operations.operate(emitter, source.fn, read(source.value))
        case "getattr":
            return operations.attribute(emitter, read(source.value), source.attr)
        case "call" if not (source.vararg or source.varkwarg):
            keywords = {name: read(value) for name, value in source.kws}
            return operations.call(emitter, read(source.func), *map(read, source.args), **keywords)
        case "build_tuple" | "build_list":
            return (tuple if source.op == "build_tuple" else list)(map(read, source.items))
        case "getitem" | "static_getitem":
            index = read(source.index) if source.op == "getitem" else source.index
            return sequences.item(emitter, read(source.value), index)
        case "exhaust_iter" if isinstance(unpacked := read(source.value), tuple | list):
            return unpacked if len(unpacked) == source.count else emitter.leave_to_python()
        case "getiter":
            return sequences.Loop(emitter, read(source.value))
        case "iternext":
            return read(source.value).advance()
        case "pair_first" | "pair_second":
            return read(source.value)[0 if source.op == "pair_first" else 1]
        case "cast":
            return read(source.value)
    raise Refusal(f"it uses {source.op}")


def _is_literal(assignment: Any) -> bool:
    """Whether this only gives Numba's own name to a constant that is written out."""
    return isinstance(assignment.value, ir.Const) and assignment.target.is_temp


def _operands(statement: Any) -> set[str]:
    """The names that a statement reads."""
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return {source.name}
    return {variable.name for variable in source.list_vars()} if isinstance(source, ir.Inst) else set()
