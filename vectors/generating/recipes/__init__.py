"""The inputs that each operator is tested on, a module to a family. Importing one enters its recipes in the book."""

from importlib import import_module
from pkgutil import iter_modules

from vectors.generating.recipes.declaring import NOTES as NOTES

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
