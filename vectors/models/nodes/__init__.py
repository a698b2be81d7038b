"""How each ONNX node calls Orion, by family."""

from vectors.models.nodes import classical as classical
from vectors.models.nodes import elementwise as elementwise
from vectors.models.nodes import features as features
from vectors.models.nodes import formulas as formulas
from vectors.models.nodes import images as images
from vectors.models.nodes import indexing as indexing
from vectors.models.nodes import layers as layers
from vectors.models.nodes import pooling as pooling
from vectors.models.nodes import quantized as quantized
from vectors.models.nodes import recurrent as recurrent
from vectors.models.nodes import reductions as reductions
from vectors.models.nodes import sequences as sequences
from vectors.models.nodes import shapes as shapes
from vectors.models.nodes import symptoms as symptoms
from vectors.models.plan.builder import RULES as RULES
