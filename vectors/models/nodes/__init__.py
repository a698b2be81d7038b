"""How each ONNX node calls Orion, by family. Importing a family enters its rules in `plan.builder.RULES`."""

from importlib import import_module
from pkgutil import iter_modules

for _family in iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
