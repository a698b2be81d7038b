"""The Cairo functions that tests and programs need around Orion's calls, for `Module.call`."""

from fixedpoint import Format
from fixedpoint.execution.sweeps import MODULUS, MULTIPLIER
from fixedpoint.formats import BOOL, FixedFormat
from ops.core.kinds import MatrixKind, TensorKind
from vectors.cairo.types import element_name
from vectors.cairo.write.literals import Module

MISMATCH = "mismatch"
"""A failing test panics with this text and then the felts that it got, so that its log holds the whole result."""

FROM_FELTS = """
fn from_felts<T, +Reader<T>>(felts: Array<felt252>) -> T { Reader::<T>::read(felts.span()) }
trait Reader<T> { fn read(felts: Span<felt252>) -> T; }
impl ValueReader<T, +Serde<T>, +Drop<T>> of Reader<T> {
    fn read(mut felts: Span<felt252>) -> T {
        let value = Serde::<T>::deserialize(ref felts).expect('a parameter has other fields');
        assert(felts.is_empty(), 'a parameter has other fields');
        value
    }
}
impl SnapshotReader<T, +Serde<T>, +Drop<T>> of Reader<@T> {
    fn read(felts: Span<felt252>) -> @T { @ValueReader::<T>::read(felts) }
}
"""
CHECK = f"""
fn check(got: Array<felt252>, expected: Array<felt252>) {{
    if got.span() != expected.span() {{
        let mut report = array!['{MISMATCH}'];
        report.append_span(got.span());
        panic(report);
    }}
}}
"""
SHOW = """
fn show<T, +Serde<T>>(result: @T) {
    let mut felts = array![];
    result.serialize(ref felts);
    println!("result: {:?}", felts);
}
"""
VECTOR = """
fn vector<T>(data: Span<T>) -> Tensor<T> {
    Tensor { shape: array![data.len()].span(), data }
}
"""
# A node's key is alexandria's PedersenHasher of its two ids, which is the plain Pedersen hash.
ENSEMBLE = """
fn ensemble<T, +Copy<T>, +Drop<T>>(atts: TreeEnsembleAttributes<T>) -> TreeEnsemble<T> {
    let mut tree_ids = array![];
    let mut seen: Felt252Dict<bool> = Default::default();
    let mut root_index: Felt252Dict<usize> = Default::default();
    let mut node_index: Felt252Dict<usize> = Default::default();
    let mut position = 0;
    while position != atts.nodes_treeids.len() {
        let tree = *atts.nodes_treeids.at(position);
        if !seen.get(tree.into()) {
            seen.insert(tree.into(), true);
            tree_ids.append(tree);
            root_index.insert(tree.into(), position);
        }
        let node = *atts.nodes_nodeids.at(position);
        node_index.insert(core::pedersen::pedersen(tree.into(), node.into()), position);
        position += 1;
    };
    TreeEnsemble { atts, tree_ids: tree_ids.span(), root_index, node_index }
}
"""


def use_ml_impls(module: Module, f: Format) -> None:
    """Orion's ML models and matrices are generic, so their caller must import each impl that they need for `T`."""
    title, tensors = element_name(f), "orion::operators::tensor::implementations::tensor"
    module.use(f"orion::numbers::{title}Number")
    module.use(f"orion::operators::nn::implementations::nn_{f}::{title}NN")
    module.use(f"{tensors}_u32::U32Tensor")
    for impl in ("Tensor", "TensorAdd", "TensorDiv"):
        module.use(f"{tensors}_{f}::{title}{impl}")


def as_tensor(module: Module, matrix: str, f: Format) -> str:
    """A MutMatrix has no Serde, so it is compared as a tensor."""
    use_ml_impls(module.helpers, f)
    source = f"""
fn as_tensor(mut matrix: {module.helpers.type(MatrixKind(f))}) -> {module.helpers.type(TensorKind(f))} {{
    let mut data = array![];
    let (rows, cols) = (matrix.rows, matrix.cols);
    while data.len() != rows * cols {{
        data.append(orion::operators::matrix::MutMatrixImpl::at(ref matrix, data.len() / cols, data.len() % cols));
    }};
    Tensor {{ shape: array![rows, cols].span(), data: data.span() }}
}}
"""
    return module.call(source, matrix)


def sweep(f: FixedFormat, function: str) -> str:
    """The Cairo function `sweep`, which calls `function` on `count` numbers in a row and sums up the results."""
    number = element_name(f)
    offset = "done.try_into().unwrap()" if f.magnitude_bits < 64 else "done.into()"
    return f"""
fn sweep(first: {number}, count: u64) -> u64 {{
    let mut checksum: u128 = 0;
    let mut done: u64 = 0;
    loop {{
        if done == count {{
            break;
        }}
        let result: {number} = {function}({number} {{ mag: first.mag + {offset}, sign: first.sign }});
        let mag: u128 = result.mag.into();
        let term = 2 * (mag % {MODULUS}) + if result.sign {{ 2 }} else {{ 1 }};
        checksum = (checksum * {MULTIPLIER} + term) % {MODULUS};
        done += 1;
    }};
    checksum.try_into().unwrap()
}}
"""


def retyped(module: Module, tensor: str, source: Format, target: Format) -> str:
    """A tensor of whole numbers or truth values, in another type."""
    if source is target:
        return tensor
    name_of = module.helpers.type
    statements = "\n        ".join([*_as_whole(source), *_from_whole(target)])
    function = f"""
fn {source}_to_{target}(given: {name_of(TensorKind(source))}) -> {name_of(TensorKind(target))} {{
    let mut data: Array<{element_name(target)}> = array![];
    while data.len() != given.data.len() {{
        let item = *given.data.at(data.len());
        {statements}
    }};
    Tensor {{ shape: given.shape, data: data.span() }}
}}
"""
    return module.call(function, tensor)


def _as_whole(f: Format) -> list[str]:
    if not isinstance(f, FixedFormat):
        return ["let whole: felt252 = item.into();"]
    return [f"let whole: felt252 = (item.mag / {f.one}).into();", "let whole = if item.sign { -whole } else { whole };"]


def _from_whole(f: Format) -> list[str]:
    if not isinstance(f, FixedFormat):
        return [f"data.append({'whole != 0' if f is BOOL else 'whole.try_into().unwrap()'});"]
    return [
        "let signed: i128 = whole.try_into().unwrap();",
        "let sign = signed < 0;",
        f"let mag = (if sign {{ -whole }} else {{ whole }}) * {f.one};",
        f"data.append({element_name(f)} {{ mag: mag.try_into().unwrap(), sign }});",
    ]
