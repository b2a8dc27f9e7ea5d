"""The recipe of the model of tone, on the toy world and with stand-in teachers."""

import numpy as np
import pandas as pd
import pytest
import torch

from assets.tone.recipe import imagining, labelling
from assets.tone.recipe.build import ToneRecipe, build_tone
from assets.tone.recipe.sources import translations
from mbay_core import Tone
from mbay_core.training.teacher import LABSE

TONE_OF = {"business": "negative", "health": "positive", "politics": "neutral", "sports": "neutral"}


def test_english_examples_teach_the_other_languages(toy_world, toy_model, stand_in, tmp_path, monkeypatch):
    """Here a text's tone is its subject."""

    def documents(size, code, seed):
        table = toy_world.documents(size, code, words=10, seed=seed)
        return table.assign(tone=table["label"].map(TONE_OF))[["text", "tone"]]

    monkeypatch.setattr(labelling, "examples", lambda: documents(60, "en", 1))
    (tmp_path / "imagined.txt").write_text("\n".join(documents(100, "en", 2)["text"]))
    (tmp_path / "requests.txt").write_text(" ".join(toy_world.words("sports", "en")))
    toy_world.parallel(200).to_csv(tmp_path / "parallel.csv", index=False)
    pairs = translations([tmp_path / "parallel.csv"], toy_model.languages)
    nothing = pd.DataFrame(columns=["text", "rating", "tone", "emotions"], dtype="str")
    teachers = {name: stand_in(name) for name in (*labelling.TEACHERS, LABSE)}
    recipe = ToneRecipe(reports=4, width=16, layers=2, steps=120)

    build_tone(toy_model.lexicon, pairs, nothing, nothing, teachers, tmp_path, tmp_path / "tone", recipe)

    tone = Tone(toy_model, tmp_path / "tone")
    for code in toy_model.languages:
        new = documents(20, code, 3)
        assert (tone.predict(new["text"], code)["tone"] == new["tone"]).mean() > 0.85


def test_the_examples_have_no_passage_twice_and_none_on_what_is_kept_for_tests():
    texts = labelling.examples()["text"]

    assert texts[texts.str.lower().duplicated()].tolist() == []
    assert texts[texts.str.contains(imagining._KEPT_FOR_TESTS)].tolist() == []


def test_the_quick_writer_continues_as_the_library_does(monkeypatch):
    library = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.5}
    writer = library.GPT2LMHeadModel(library.GPT2Config(vocab_size=60, **sizes)).eval()
    monkeypatch.setattr(imagining, "_TEMPERATURE", 1e-6)
    prompts = [[5, 6, 7, 8], [5, 6, 9], [5, 6, 7, 1, 2]]

    written = imagining._continued(writer.transformer, prompts, 6).clone()

    for prompt, own in zip(prompts, written, strict=True):
        likeliest = writer(own[None]).logits[0].argmax(dim=1)
        np.testing.assert_array_equal(own, [*prompt, *likeliest[len(prompt) - 1 : -1]])
