"""Whole ONNX models as Orion would run them, and weights in Cairo source. Reading ONNX needs the `onnx` extra."""

from vectors.models.cases import cases_of as cases_of
from vectors.models.cases import save_cases as save_cases
from vectors.models.inputs.files import read_inputs as read_inputs
from vectors.models.inputs.weights import load_weights as load_weights
from vectors.models.model import Model as Model
from vectors.models.plan import UnsupportedNodes as UnsupportedNodes
from vectors.models.program.cases import compare_output as compare_output
from vectors.models.program.cases import encode_input as encode_input
from vectors.models.program.package import write_program as write_program
from vectors.models.report.figures import ModelReport as ModelReport
from vectors.models.report.picture import plot_report as plot_report
from vectors.models.report.summaries import explain as explain
from vectors.models.run.results import Result as Result
from vectors.models.weights.reader import read_weights as read_weights
from vectors.models.weights.writer import write_modules as write_modules
from vectors.models.weights.writer import write_weights as write_weights
