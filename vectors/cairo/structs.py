"""The structs of Orion's ML models. A case has their fields as flat parameters, and its test puts them together."""

from collections.abc import Sequence
from typing import NamedTuple

_ML = "orion::operators::ml"
ATTRIBUTES_PATH = f"{_ML}::TreeEnsembleAttributes"
ENSEMBLE_PATHS = frozenset([f"{_ML}::TreeEnsemble", ATTRIBUTES_PATH])


def is_of_nodes(parameter: str) -> bool:
    """Whether it is a field of a forest's `TreeEnsembleAttributes`, and not of the model's own struct."""
    return parameter.startswith("nodes_")


class Model(NamedTuple):
    module: str
    """Within `orion::operators::ml`."""
    name: str
    """That of the struct, and with `Trait` that of its trait."""
    passing: str = "model, X"
    """What `predict` takes."""

    @property
    def path(self) -> str:
        return f"{_ML}::{self.module}::{self.name}"

    @property
    def function(self) -> str:
        return f"{self.path}Trait::predict"

    def build(self, parameters: Sequence[str]) -> tuple[list[str], set[str], str]:
        """The statements that make `model` of the parameters after `X`, their imports, and any function they call."""
        if "model" not in self.passing:
            return [], set(), ""
        nodes = list(filter(is_of_nodes, parameters))
        fields = ["ensemble"] * bool(nodes) + [name for name in parameters[1:] if name not in nodes]
        statements = [f"let mut model = {self.name} {{ {', '.join(fields)} }};"]
        if not nodes:
            return statements, {self.path}, ""
        statements.insert(0, f"let ensemble = ensemble(TreeEnsembleAttributes {{ {', '.join(nodes)} }});")
        return statements, {self.path, *ENSEMBLE_PATHS}, ENSEMBLE


MODELS = {
    "ml.linear_classifier": Model("linear::linear_classifier", "LinearClassifier"),
    "ml.linear_regressor": Model("linear::linear_regressor", "LinearRegressor"),
    "ml.normalizer": Model("normalizer::normalizer", "Normalizer", "X, norm"),
    "ml.svm_classifier": Model("svm::svm_classifier", "SVMClassifier", "ref model, X"),
    "ml.svm_regressor": Model("svm::svm_regressor", "SVMRegressor", "ref model, X"),
    "ml.tree_ensemble_classifier": Model("tree_ensemble::tree_ensemble_classifier", "TreeEnsembleClassifier"),
    "ml.tree_ensemble_regressor": Model("tree_ensemble::tree_ensemble_regressor", "TreeEnsembleRegressor"),
}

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

MATRIX_PATH = "orion::operators::matrix::MutMatrix"
MATRIX_AS_TENSOR = """
fn as_tensor(mut matrix: MutMatrix<{T}>) -> Tensor<{T}> {{
    let mut data = array![];
    let (rows, cols) = (matrix.rows, matrix.cols);
    while data.len() != rows * cols {{
        data.append(orion::operators::matrix::MutMatrixImpl::at(ref matrix, data.len() / cols, data.len() % cols));
    }};
    tensor(array![rows, cols], data)
}}
"""
"""A MutMatrix has no Serde, so a test compares it as a tensor."""
