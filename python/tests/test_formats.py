"""The options of the B and Lustre readers, as keywords."""

from pathlib import Path

import obscov
import pytest

MACHINE = """MACHINE m SETS S; T VARIABLES s, n INVARIANT s <: S & n : INT INITIALISATION s := {} || n :: INT
OPERATIONS add(x) = PRE x : S THEN s := s \\/ {x} END END"""

QUEUE = """MACHINE m VARIABLES q INVARIANT q : seq({1}) INITIALISATION q := []
OPERATIONS put = IF size(q) < 20 THEN q := q <- 1 END END"""

PROGRAM = """node both(a, b : bool) returns (y : bool); let y = a and b; tel
node main(a : bool) returns (y : bool); let y = both(a, a); tel"""


def written(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("sizes", "states"),
    [
        ({}, 4 * 5),
        ({"set_size": 3}, 8 * 5),
        ({"set_size": "S=1"}, 2 * 5),
        ({"set_size": ["S=4", "T=1"], "minint": -3, "maxint": 0}, 16 * 4),
    ],
)
def test_the_sizes_of_a_machine(sizes, states):
    assert obscov.check(written("m.mch", MACHINE), **sizes)["states"] == states


def test_the_members_of_an_unbounded_sequence():
    with pytest.raises(obscov.Error, match="over 16 members"):
        obscov.check(written("m.mch", QUEUE))
    assert obscov.check("m.mch", max_members=20)["states"] == 21


def test_the_node_of_a_program():
    class Both:
        def cycle(self, a, b):
            return "result", {"y": a and b}

    class Either:
        def cycle(self, a, b):
            return "result", {"y": a or b}

    assert obscov.check(written("m.lus", PROGRAM))["transitions"] == 2
    assert obscov.check("m.lus", node="both")["transitions"] == 4
    obscov.run("m.lus", Both, node="both")
    with pytest.raises(obscov.Failure):
        obscov.run("m.lus", Either, node="both")
