import numpy as np
import pytest
import torch
from scipy.special import expit, logsumexp

from mbay_core import MBayError, train
from mbay_core.baselines.base import Sequences
from mbay_core.baselines.laser import Encoder, LaserSettings, Splitter, Translator, learn_pieces, padded

CPU = torch.device("cpu")


def test_the_encoder_is_torchs_bilstm_with_max_pooling_whatever_the_padding():
    torch.manual_seed(0)
    encoder, reference = Encoder(6, 3, 8, layers=2), torch.nn.LSTM(3, 4, 2, bidirectional=True)
    reference.load_state_dict(
        {
            f"{name[:-1]}{layer}{suffix}": weight
            for suffix, direction in {"": encoder.forwards, "_reverse": encoder.backwards}.items()
            for layer, lstm in enumerate(direction)
            for name, weight in lstm.state_dict().items()
        }
    )
    sentences = [[1, 2], [5, 0, 3, 3, 4], [2]]
    wanted = [reference(encoder.pieces(torch.tensor(own)))[0].amax(dim=0) for own in sentences]
    torch.testing.assert_close(encoder(*padded(Sequences.of(sentences), CPU)), torch.stack(wanted))


def test_the_loss_is_that_of_a_decoder_written_out_in_numpy():
    torch.manual_seed(0)
    network = Translator(LaserSettings(dim=4, piece_dim=3, decoder_dim=2), pieces=7, languages=2)
    torch.nn.init.normal_(network.bias)
    w = {name: weight.numpy().astype(float) for name, weight in network.state_dict().items()}
    pieces, sentences = w["encoder.pieces.weight"], torch.randn(2, 4)
    targets, hidden_piece, offered = [[4, 1, 6], [2, 4]], 1, [1, 2, 4, 6]

    def written_out(language):
        losses = []
        for sentence, target in zip(sentences.numpy(), targets, strict=True):
            (hidden, cell), earlier = np.split(w["start.weight"] @ sentence + w["start.bias"], 2), np.zeros(3)
            for piece in target:
                seen = np.concatenate([earlier, sentence, w["languages.weight"][language]])
                gates = w["decoder.weight_ih_l0"] @ seen + w["decoder.weight_hh_l0"] @ hidden
                i, f, g, o = np.split(gates + w["decoder.bias_ih_l0"] + w["decoder.bias_hh_l0"], 4)
                cell = expit(f) * cell + expit(i) * np.tanh(g)
                hidden = expit(o) * np.tanh(cell)
                scores = pieces @ (w["output.weight"] @ hidden + w["output.bias"]) + w["bias"]
                losses.append(logsumexp(scores[offered]) - scores[piece])
                earlier = pieces[piece] * (piece != hidden_piece)
        return np.mean(losses)

    rows, real = padded(Sequences.of(targets), CPU)
    losses = [network.loss(sentences, rows, real, told, rows != hidden_piece).item() for told in (0, 1)]
    assert losses == pytest.approx([written_out(0), written_out(1)], abs=1e-5)
    assert abs(losses[0] - losses[1]) > 1e-3


def test_pieces_are_shared_and_spell_words_that_were_never_seen():
    tables = learn_pieces({"nation": 9, "national": 5, "nationale": 4, "国家": 3}, 100)
    found = Splitter(tables).split(["nation", "国家", "lion", "ёж"])
    spelled = [list(tables["pieces"]["piece"][own]) for own in np.split(found.items, found.bounds[1:-1])]
    assert spelled[:2] == [["▁nation"], ["国家"]]
    assert ("".join(spelled[2]), spelled[3]) == ("▁lion", [])


@pytest.mark.parametrize(("limits", "steps"), [({"steps": 5}, 5), ({"epochs": 2}, 8)])
def test_training_ends_with_the_steps_or_the_epochs(toy_world, limits, steps):
    reports = []
    options = {"dim": 4, "piece_dim": 4, "decoder_dim": 4, "progress": lambda *r: reports.append(r)}
    train(toy_world.parallel(120, ["en", "de"]), encoder="laser", **options, **limits)
    assert [r[1:] for r in reports if r[0] == "Training"] == [(n + 1, steps) for n in range(steps)]


def test_an_odd_size_is_refused(toy_world):
    with pytest.raises(MBayError, match="dim must be even"):
        train(toy_world.parallel(20), encoder="laser", dim=7)
