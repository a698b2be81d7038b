"""How each ONNX node calls Orion, by family."""

from vectors.models.nodes import elementwise as elementwise
from vectors.models.nodes import features as features
from vectors.models.nodes import formulas as formulas
from vectors.models.nodes import images as images
from vectors.models.nodes import indexing as indexing
from vectors.models.nodes import layers as layers
from vectors.models.nodes import linear_models as linear_models
from vectors.models.nodes import normalization as normalization
from vectors.models.nodes import padding as padding
from vectors.models.nodes import pooling as pooling
from vectors.models.nodes import quantized as quantized
from vectors.models.nodes import recurrent as recurrent
from vectors.models.nodes import reductions as reductions
from vectors.models.nodes import sequences as sequences
from vectors.models.nodes import shapes as shapes
from vectors.models.nodes import symptoms as symptoms
from vectors.models.nodes import trees as trees
from vectors.models.nodes.table import RULES as RULES
