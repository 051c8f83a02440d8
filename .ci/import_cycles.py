"""Fails if modules import each other in a circle. Unlike import-linter's check, this one sees each `__init__` too."""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

graph = grimp.build_graph("tieout", cache_dir=None)
try:
    TopologicalSorter({module: graph.find_modules_that_directly_import(module) for module in graph.modules}).prepare()
except CycleError as error:
    sys.exit(f"These modules import each other in a circle: {' -> '.join(error.args[1])}")
