"""The actions on tone. The toy models get an untrained network, whose tones are arbitrary but fixed."""

import torch
from hypothesis import strategies as st

from mbay_app.state.tones import current_tones, save_decisions, tone_decisions
from mbay_core import Tone
from mbay_core.tone import TONES
from mbay_core.tone.network import ToneNetwork
from mbay_core.tone.tone import save_network
from tests.sequences.export import TOPICS
from tests.sequences.project_actions import ProjectActions, action, picks


def untrained_tone(model, folder):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        save_network(ToneNetwork(model.dim, 8, 2, []), model.lexicon, folder)
    tone = Tone(model, folder)
    tone.finds_opinions = lambda texts, language: True
    return tone


class ToneActions(ProjectActions):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.corrections = []  # an id, a passage and a tone each

    def passages(self):
        table, texts = current_tones(self.workspace), self.workspace.corpus.own_texts
        said = [texts[row][start:end] for row, start, end in table[["row", "start", "end"]].to_numpy()]
        return table.assign(id=self.ids(table["row"]), text=said)

    def check_record(self):
        super().check_record()
        texts, passages = self.documents["text"], self.passages()
        self.corrections = [own for own in self.corrections if own[1] in texts.get(own[0], "")]
        latest = {(id, text): tone for id, text, tone in self.corrections}
        for own in passages.itertuples():
            assert own.corrected == ((own.id, own.text) in latest)
            assert own.tone == latest.get((own.id, own.text), own.tone)

    @action(TOPICS, which=picks, tone=st.sampled_from(TONES))
    def correct_a_tone(self, which, tone):
        passages = self.passages()
        own = passages.iloc[7 * which % len(passages)]
        decisions = tone_decisions(self.workspace).corrected(
            self.workspace.corpus, passages, {own.name: tone}
        )
        save_decisions(self.workspace, decisions)
        self.corrections.append((own["id"], own["text"], tone))
        self.history.append((False, set()))

    @action(TOPICS, lambda self: self.corrections)
    def undo_a_correction(self):
        save_decisions(self.workspace, tone_decisions(self.workspace).undone())
        self.corrections.pop()
        self.history.append((False, set()))
