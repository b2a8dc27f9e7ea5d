import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.analysis import spool
from mbay_app.cli.main import cli
from mbay_app.cli.options import Reading
from mbay_core import MBayError
from mbay_core.classify import examples


@pytest.fixture
def run(tmp_path, toy_model_folder, toy_world, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_world.documents(5, "en").rename(columns={"label": "desk"}).to_csv("train.csv", index=False)
    documents = pd.concat([toy_world.documents(10, code) for code in ("de", "fr")], ignore_index=True)
    documents.loc[3, "text"], documents.loc[4, "language"] = "", "ja"
    documents.to_csv("labelled.csv", index=False)
    documents.drop(columns="label").to_csv("docs.csv", index=False)

    def run(*arguments):
        result = CliRunner().invoke(
            cli, [*arguments, "--out", "out.csv", "--model", str(toy_model_folder)], catch_exceptions=False
        )
        assert (result.exit_code, result.stdout) == (0, ""), result.output
        return pd.read_csv("out.csv"), result.stderr

    return run


def test_train_save_and_use_again(run):
    result, _ = run(
        "classify", "docs.csv", "--train", "train.csv", "--label-column", "desk", "--save", "kept"
    )
    assert list(result.columns[:4]) == ["id", "language", "label", "probability"]
    assert (result["label"] == pd.read_csv("labelled.csv")["label"]).mean() > 0.9
    assert result["label"][[3, 4]].isna().all()
    assert result["note"][[3, 4]].tolist() == ["no text", "the model lacks Japanese (ja)"]
    pd.testing.assert_frame_equal(run("classify", "docs.csv", "--load", "kept")[0], result)


def test_examples_outside_the_train_split_are_left_out(run):
    table = pd.read_csv("labelled.csv")
    table.assign(split=table["label"].map({"sports": "test"}).fillna("train")).to_csv(
        "split.csv", index=False
    )
    result, log = run("classify", "docs.csv", "--train", "split.csv", "--classifier", "glcu-p")
    assert "sports" not in set(result["closest"])
    assert "split is not train: 20" in log


def test_results_are_the_same_when_posteriors_wait_on_disk(run, monkeypatch):
    monkeypatch.setattr(Reading.chunks, "__defaults__", (30,))
    arguments = ("classify", "docs.csv", "--train", "labelled.csv", "--probabilities")
    in_memory, _ = run(*arguments)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 3000)
    pd.testing.assert_frame_equal(run(*arguments)[0], in_memory)

    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(spool.np, "save", fill_the_disk)
    with pytest.raises(MBayError, match="set TMPDIR"):
        run(*arguments)


def test_many_examples_are_sampled_and_the_unusable_still_counted(run, monkeypatch):
    monkeypatch.setattr(examples, "_MOST_EXAMPLES", 44)
    result, log = run("classify", "docs.csv", "--train", "labelled.csv")
    assert (result["label"] == pd.read_csv("labelled.csv")["label"]).mean() > 0.9
    assert log.count("Trained on a sample") == 1
    assert "about 44 of the 78 examples" in log
    assert "left out (no text): 1" in log


def test_label_names_with_keywords(run, toy_world):
    typed = ",".join(f"{name}: {' '.join(toy_world.words(name, 'en')[:3])}" for name in toy_world.subjects)
    result, _ = run("classify", "docs.csv", "--labels", typed, "--probabilities")
    assert (result["label"] == pd.read_csv("labelled.csv")["label"]).mean() > 0.9
    assert "p(health)" in result


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "exactly one of"),
        (["--train", "docs.csv"], "No document has a label"),
        (["--train", "labelled.csv", "--classifier", "svm"], "no classifier"),
        (["--labels", "sport"], "at least two"),
        (["--load", "missing"], "no such folder"),
        (["--train", "labelled.csv", "--save", "docs.csv"], "is a file"),
    ],
)
def test_mistakes(run, flags, message):
    with pytest.raises(MBayError, match=message):
        run("classify", "docs.csv", *flags)


def test_transfer(run):
    result, log = run("transfer", "labelled.csv", "--classifier", "GLC,lr", "--targets", "German,fr,sw")
    assert list(result.columns[:5]) == ["classifier", "source", "target", "accuracy", "std"]
    assert len(result) == 8
    assert result["accuracy"].between(0.9, 1).all()
    for part in ("zero-shot", "in-language", '"sw"', "lacks Japanese"):
        assert part in log


def test_shares_have_intervals_from_examples_and_none_from_names(run, toy_world):
    run("classify", "docs.csv", "--train", "train.csv", "--label-column", "desk", "--shares", "shares.csv")
    shares = pd.read_csv("shares.csv")
    assert list(shares.columns[:4]) == ["label", "share", "low", "high"]
    assert sorted(shares["label"]) == sorted(toy_world.subjects)
    assert ((shares["low"] < 0.25) & (shares["high"] > 0.25)).all()
    names = ",".join(toy_world.words(subject, "en")[0] for subject in toy_world.subjects)
    _, log = run("classify", "docs.csv", "--labels", names, "--shares", "shares.csv")
    assert pd.read_csv("shares.csv")["low"].isna().all()
    assert "no intervals" in log


def test_transfer_in_the_papers_setting_compares_the_twins(run):
    result, _ = run("transfer", "labelled.csv", "--paper", "--splits", "2")
    assert list(result["classifier"].unique()) == ["GLC (paper)", "GLCU-P (paper)"]
