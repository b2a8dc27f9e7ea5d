import pandas as pd

from mbay_app.cli.console import Tally
from mbay_core import Corpus
from mbay_core.model.mbay import MBay
from mbay_core.text.languages import embedding_language


def test_a_language_gives_way_to_a_neighbour_only_if_it_is_absent():
    assert [embedding_language("bs", have) for have in (["sr", "hr"], ["sr"], ["hr", "bs"], ["sl"])] == [
        "hr",
        "sr",
        "bs",
        "bs",
    ]


def test_a_neighbours_documents_are_placed_and_the_commands_say_so(toy_model, toy_world, capsys):
    model = MBay(toy_model.settings, {"no": toy_model.lexicon["de"]})
    word = toy_world.words("sports", "de")[0]
    nynorsk = f"Eg veit ikkje kva dei meiner, men kommunen skal byggje ein ny skule frå neste år. {word}"
    table = pd.DataFrame({"text": [nynorsk, word, word, word], "language": ["", "nno", "nb", "sv"]})
    tally = Tally()
    ((_, found),) = tally.infer(model, [Corpus.from_table(table)], "fast", lambda *_: None)
    assert found.language.tolist() == ["no", "no", "no", "sv"]
    assert found.placed.tolist() == [True, True, True, False]
    tally.warn_of_low_coverage()
    assert (
        "2 documents in Norwegian Nynorsk were embedded and counted as Norwegian" in capsys.readouterr().err
    )
