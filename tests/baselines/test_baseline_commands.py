import pytest

from mbay_core import MBayError, Model
from mbay_core.model.card import describe_model


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        ("bicvm-add", {"noise": 3}),
        ("bicvm-bi", {"doc": True}),
        ("laser", {"steps": 9, "layers": 2, "piece_dim": 6, "decoder_dim": 4}),
    ],
)
def test_train_takes_each_encoders_options(encoder, options, mbay, toy_world, tmp_path):
    toy_world.parallel(400).assign(doc="d").to_csv(tmp_path / "text.tsv", sep="\t", index=False)
    flags = [
        f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in options.items()
    ]
    common = ["--encoder", encoder, "--dim", 8, "--epochs", 1, "--languages", "en,fr"]
    result = mbay("train", tmp_path / "text.tsv", "--out", tmp_path / "model", *common, *flags)
    assert "of held-out sentences find their translation" in result.stderr
    summary = describe_model(tmp_path / "model")
    assert (summary.encoder, summary.dim, summary.languages) == (encoder, 8, ("en", "fr"))
    assert options.items() <= summary.about["steps"][0].items()


def test_a_flag_of_another_encoder_is_refused_by_name(mbay, tmp_path):
    with pytest.raises(MBayError, match="--piece-dim is for laser, not for bicvm-add"):
        mbay("train", tmp_path, "--out", tmp_path / "model", "--encoder", "bicvm-add", "--piece-dim", 8)


def test_only_a_sentence_transformer_takes_long_documents(trained, tmp_path):
    trained("add").save(tmp_path)
    with pytest.raises(MBayError, match="bicvm-add reads it all"):
        Model.load(tmp_path, long_documents="average")


@pytest.mark.parametrize("kind", ["add", "doc-bi", "laser"])
def test_embed_classify_transfer_and_search(kind, trained, table_from, toy_world, tmp_path):
    trained(kind).save(tmp_path / "model")
    german, french = (toy_world.documents(15, code, words=12) for code in ("de", "fr"))
    for name, table in {"de": german, "fr": french}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)

    def table_of(*arguments):
        return table_from(*arguments, "--model", tmp_path / "model")

    assert len(table_of("embed", tmp_path / "fr.csv")) == 60
    labels = table_of("classify", tmp_path / "fr.csv", "--train", tmp_path / "de.csv")
    assert (labels["closest"] == french["label"]).mean() > 0.8
    assert table_of("transfer", tmp_path / "de.csv", tmp_path / "fr.csv")["accuracy"].mean() > 0.8
    query = " ".join(toy_world.words("sports", "de")[:8])
    found = table_of("search", query, tmp_path / "fr.csv", "--query-language", "de")
    assert set(french.set_index("text")["label"][found["text"][:3]]) == {"sports"}
