"""Model-based testing: short suites that detect every single slip that any test could.

class Door:                       # made anew for each test
    def enter(self, code):        # one method for each of the model's inputs
        return obscov.output("click") if code == 7 else obscov.output("buzz", tries_left=2)

obscov.run("door.toml", Door)     # raises Failure, with the shortest failing test found
"""

from ._adapt import Adapted, Output, adapt, output
from ._core import VERSION
from ._driver import AdapterError
from ._errors import Error, Failure, SearchWarning
from ._jobs import Suite, check, generate, measure, run, run_async
from ._model_test import ModelTest
from ._monitor import Monitor, Trace
from ._results import Criterion, Report

__version__ = VERSION

__all__ = [
    "Adapted",
    "AdapterError",
    "Criterion",
    "Error",
    "Failure",
    "ModelTest",
    "Monitor",
    "Output",
    "Report",
    "SearchWarning",
    "Suite",
    "Trace",
    "adapt",
    "check",
    "generate",
    "measure",
    "output",
    "run",
    "run_async",
]
