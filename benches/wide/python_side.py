"""Does one job through the Python package, and prints its summary and its time without the interpreter's start."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import obscov

from .system import Device


def do(command: str, model: str, files: list[str], options: dict[str, Any]) -> obscov.Report | dict[str, Any]:
    if command == "check":
        return obscov.check(model)
    if command == "generate":
        return obscov.generate(model, **options).report
    if command == "measure":
        return obscov.measure(model, *files, check=False, **options)
    if command == "run":
        table = json.loads(Path(files.pop()).read_text())
        options = options if "purpose" in options else {"criteria": "edges", **options}
        return obscov.run(model, lambda: Device(*table), *files, check=False, **options)
    monitor, tests = obscov.Monitor(model), dict[str, obscov.Trace]()
    for event in map(json.loads, sys.stdin):
        name = event.pop("test")
        tests[name] = tests.get(name) or monitor.test(name)
        tests[name].event(**event)
    return monitor.finish()


command, model, *files = [word for word in sys.argv[1:] if not word.startswith("--")]
flags = [word[2:].replace("criterion", "criteria").partition("=") for word in sys.argv if word.startswith("--")]
options = {key.replace("-", "_"): value or True for key, _, value in flags if key}
start, processor = time.perf_counter(), time.process_time()
try:
    result = do(command, model, files, options)
except (obscov.Error, TypeError) as error:
    sys.exit(str(error))
print(f"{result}\nseconds {time.perf_counter() - start} {time.process_time() - processor}")
sys.exit(isinstance(result, obscov.Report) and not result.passed)
