import pytest
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import MBayError


@pytest.mark.parametrize(
    "arguments",
    [
        "classify documents.csv --labels a,b --out documents.csv",
        "classify other.csv --train documents.csv --out ./documents.csv",
        "transfer documents.csv --out documents.csv",
        "embed documents.parquet --out documents.parquet",
        "topics documents.csv --out .",
        "topics . --out .",
    ],
)
def test_a_result_never_replaces_an_input(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [tmp_path / name for name in ("documents.csv", "other.csv", "documents.parquet")]
    for path in files:
        path.write_text("text\nmy only copy\n")
    with pytest.raises(MBayError, match="overwrit"):
        CliRunner().invoke(cli, arguments.split(), catch_exceptions=False)
    assert all("my only copy" in path.read_text() for path in files)
