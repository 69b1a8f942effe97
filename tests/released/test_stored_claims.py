"""The claims files of earlier releases open whole: format 1 as 44e2d29 saved it, and format 2 as dd62a08 did."""

import json
import shutil
from pathlib import Path

import pytest

from gaworkbench.reports.folder import read_board


@pytest.mark.parametrize(("name", "format"), [("claims.json", 1), ("claims-2.json", 2)])
def test_a_claims_file(name, format, tmp_path):
    path = shutil.copy(Path(__file__).with_name(name), tmp_path / "claims.json")
    saved, opened = json.loads(path.read_text(encoding="utf-8")), read_board(tmp_path)
    assert saved["format"] == format
    assert opened["notebooks"] == saved["notebooks"]
    for before, after in zip(saved["claims"], opened["claims"], strict=True):
        assert before.items() <= after.items()
    assert "partly" in {claim["verdict"] for claim in opened["claims"]}
