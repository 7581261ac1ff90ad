"""The command, the GIL and Ctrl-C."""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import obscov
import pytest

COMMAND = Path(sys.executable).with_name("obscov")
ENDLESS = """
variables = { a = "0..4000", b = "0..4000", c = "0..4000" }
edge = [{ guard = "a < 4000", update = "a++" }, { guard = "b < 4000", update = "b++" }, { guard = "c < 4000", update = "c++" }]
"""


def test_the_command_is_installed():
    def run(*words):
        return subprocess.run([COMMAND, *words], capture_output=True, text=True, check=False)

    assert json.loads(run("check", "door.toml", "--json").stdout)["states"] == 5
    assert run("--version").stdout.split() == ["obscov", obscov.__version__]
    assert [run("check", "none.toml").returncode, run("chek").returncode] == [2, 2]


def test_other_threads_run_during_a_search_and_a_signal_ends_it():
    def interrupt_after_some_work():
        sum(range(5_000_000))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    Path("m.toml").write_text(ENDLESS)
    Path("suite.jsonl").write_text("an earlier suite")
    threading.Timer(0.2, interrupt_after_some_work).start()
    with pytest.raises(KeyboardInterrupt):
        obscov.generate("m.toml", criteria="states", engine="explicit", time_limit=3600, output="suite.jsonl")
    assert Path("suite.jsonl").read_text() == "an earlier suite"


def test_ctrl_c_in_a_system_is_no_failure_and_the_suite_stays_usable():
    from doors import Door

    class Interrupted(Door):
        def shut(self):
            signal.raise_signal(signal.SIGINT)

    suite = obscov.generate("door.toml")
    with pytest.raises(KeyboardInterrupt):
        suite.run(Interrupted)
    assert suite.run(Door)


def test_a_signal_ends_a_timed_test_that_only_waits():
    class Mute:
        def press(self):
            threading.Timer(0.1, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()

    Path("m.toml").write_text("""
        variables.x = "clock"
        inputs.press = {}
        edge = [{ from = "a", to = "b", input = "press" }, { from = "b", to = "c", input = "press", guard = "x > 3600" }]
        initial = "a"
    """)
    with pytest.raises(KeyboardInterrupt):
        obscov.run("m.toml", Mute, criteria="edges")


@pytest.mark.parametrize("values", ["0..3", "0..2000000000"])
def test_the_most_deeply_nested_model_runs_on_the_callers_stack(values):
    class Echo:
        def put(self, x):
            return obscov.output("got", y=x)

    nested = "x" + " + 0" * 900
    Path("m.toml").write_text(f"""
        inputs.put = {{ x = "{values}" }}
        outputs.got = {{ y = "{values}" }}
        edge = [{{ input = "put", guard = "{"!" * 900}(x > 1)", output = "got({nested})" }}]
    """)
    assert obscov.run("m.toml", Echo, criteria="edges")


def test_ctrl_c_stops_each_job_after_its_call_and_leaves_only_the_record():
    from doors import Door

    calls, is_handled = [], threading.Event()

    def handle(*_):
        is_handled.set()
        raise KeyboardInterrupt

    class Slow(Door):
        def enter(self, code):
            calls.append(self)
            if calls[0] is self and not is_handled.is_set():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            is_handled.wait()
            time.sleep(0.2)
            return super().enter(code)

    earlier = signal.signal(signal.SIGINT, handle)
    try:
        with pytest.raises(KeyboardInterrupt):
            obscov.run("door.toml", Slow, criteria="edges", extra_states=0, jobs=2, record="r.jsonl", html="r.html")
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert len(calls) <= 2 and "enter" in Path("r.jsonl").read_text() and not Path("r.html").exists()
