"""Tests SQLite's savepoints against savepoints.toml, through Python's `sqlite3`."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import obscov
import pytest


class Table:
    def __init__(self, writer: sqlite3.Connection, reader: sqlite3.Connection) -> None:
        self.writer, self.reader = writer, reader

    def begin(self) -> None:
        self.writer.execute("BEGIN")

    def commit(self) -> None:
        self.writer.execute("COMMIT")

    def rollback(self) -> None:
        self.writer.execute("ROLLBACK")

    def savepoint(self, name: str) -> None:
        self.writer.execute(f"SAVEPOINT {name}")

    def release(self, name: str) -> None:
        self.writer.execute(f"RELEASE {name}")

    def rollback_to(self, name: str) -> None:
        self.writer.execute(f"ROLLBACK TO {name}")

    def insert(self, key: int) -> None:
        self.writer.execute("INSERT INTO item VALUES (?)", [key])

    def delete(self, key: int) -> bool:
        return self.writer.execute("DELETE FROM item WHERE key = ?", [key]).rowcount == 1

    def select(self) -> set[int]:
        return {key for (key,) in self.writer.execute("SELECT key FROM item")}

    def select_elsewhere(self) -> set[int]:
        return {key for (key,) in self.reader.execute("SELECT key FROM item")}


def new_table() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test.db")
        with closing(sqlite3.connect(path, isolation_level=None)) as writer, closing(sqlite3.connect(path)) as reader:
            writer.executescript("PRAGMA synchronous = OFF; CREATE TABLE item (key INTEGER PRIMARY KEY)")
            yield Table(writer, reader)


TABLE = obscov.adapt(
    new_table,
    returns={"*": "ok", "delete": "deleted(existed)", "select": "found(keys)", "select_elsewhere": "found(keys)"},
    raises={sqlite3.IntegrityError: "conflict", sqlite3.OperationalError: "error"},
)


@pytest.mark.obscov("savepoints.toml")
def test_savepoints(model_test: obscov.ModelTest) -> None:
    model_test.run(TABLE)


def test_a_rollback_that_ends_its_savepoint_is_found(monkeypatch: pytest.MonkeyPatch) -> None:
    def roll_back_and_release(table: Table, name: str) -> None:
        table.writer.execute(f"ROLLBACK TO {name}")
        table.release(name)

    monkeypatch.setattr(Table, "rollback_to", roll_back_and_release)
    with pytest.raises(obscov.Failure, match="the shortest failing test that was found has 3 inputs"):
        obscov.run(Path(__file__).with_name("savepoints.toml"), TABLE)
