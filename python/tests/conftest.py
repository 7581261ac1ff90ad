import json
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with the door of `obscov init` as door.toml and a lamp with clocks as lamp.toml."""
    (tmp_path / "door.toml").write_text((ROOT / "templates/init/model.toml").read_text())
    (tmp_path / "lamp.toml").write_text((ROOT / "efsm/lamp.toml").read_text())
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def page_data():
    """Reads the data of an HTML page."""

    def read(path):
        _, after = Path(path).read_text().split('<script id="data" type="application/json">')
        return json.loads(after.split("</script>")[0])

    return read
