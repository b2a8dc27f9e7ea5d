import numpy as np
import pytest

from mbay_core import Classifier, MBayError, Model, train
from mbay_core.model.card import Hyperparameters


def test_the_papers_recipe_learns_a_space_that_languages_share(toy_world, tmp_path):
    parallel = toy_world.parallel(150, ("en", "de", "fr"))
    parallel.loc[::2, "de"] = parallel.loc[1::2, "fr"] = ""
    train(parallel, recipe="paper", dim=8, epochs=40).save(tmp_path)
    model = Model.load(tmp_path)
    assert model.settings == Hyperparameters(8, 10.0)  # no word is thinned out
    assert np.exp(model.lexicon["de"].bias).sum() == pytest.approx(1, abs=1e-4)
    german, french = (toy_world.documents(15, code) for code in ("de", "fr"))
    fitted = Classifier("GLCU-P", paper=True).fit(model.infer(german["text"].tolist(), "de"), german["label"])
    assert fitted.score(model.infer(french["text"].tolist(), "fr"), french["label"]) > 0.85


@pytest.mark.parametrize("options", [{"recipe": "other"}, {"recipe": "paper", "encoder": "laser"}])
def test_a_recipe_that_cannot_run_is_refused(options):
    with pytest.raises(MBayError, match="recipe"):
        train([], **options)
