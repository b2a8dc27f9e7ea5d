"""The actions of the Codebook page."""

import pandas as pd
from hypothesis import strategies as st

from mbay_app.state.codes import decider, save_verdicts
from mbay_app.state.topics import save_topics
from mbay_core.topics import Kind, SharedCodebook, Topics, earlier_waves, recoding, replaced_by
from tests.sequences.export import TOPICS
from tests.sequences.project_actions import SUBJECTS, action, flags, has_topics, pick, picks
from tests.sequences.record import Shaping
from tests.sequences.survey import FIRST_SUBJECTS
from tests.sequences.topic_actions import TopicActions


class CodeActions(TopicActions):
    def check_record(self):
        super().check_record()
        for (document, number), given in self.shaping.decided.items() if has_topics(self) else ():
            if document in self.documents.index:
                assert (document in self.export.mentioning(number)) == given, "a decision was overruled"

    def give_codes(self, which, verdicts, kind):
        row = pick(range(len(self.documents)), 7 * which)
        decider(self.workspace, self.topics, row, kind)(verdicts)
        save_verdicts()
        self.edited(self.shaping.having_decided(self.documents.index[row], verdicts))

    @action(TOPICS, has_topics, which=picks, topic=picks)
    def correct_a_code(self, which, topic):
        number, document = pick(self.export.topic.index, topic), pick(self.documents.index, 7 * which)
        self.give_codes(which, {number: document not in self.export.mentioning(number)}, Kind.CORRECTED)
        self.assert_mentions_stay(self.export.topic.index.drop(number))

    @action(TOPICS, has_topics, which=picks, topic=picks, sampled=flags)
    def code_an_answer(self, which, topic, sampled):
        numbers = self.export.topic.index
        verdicts = {number: number == pick(numbers, topic) for number in numbers}
        self.give_codes(which, verdicts, Kind.SAMPLED if sampled else Kind.CODED)

    @action(TOPICS, has_topics, refusable=True, which=picks)
    def delete_a_topic(self, which):
        self.edit(self.topics.delete(number := pick(self.export.topic.index, which)), self.shaping)
        assert number not in self.export.topic.index
        self.assert_mentions_stay(self.export.topic.index)

    @action(TOPICS, has_topics, refusable=True, subject=st.sampled_from(SUBJECTS))
    def add_a_code(self, subject):
        row = pd.DataFrame({"code": [subject], "keywords": ", ".join(self.world.words(subject, "en")[:3])})
        added = self.topics.with_codes(
            pd.concat([self.topics.code_frame("en"), row], ignore_index=True), "en"
        )
        self.edit(added, self.shaping.having_made(("topic", added.numbers[-1])))
        self.assert_mentions_stay(self.before.topic.index)

    @action(TOPICS, lambda self: has_topics(self) and earlier_waves(self.topics))
    def recode_the_earlier_waves(self):
        self.edit(self.topics.after(recoding(self.topics)), self.shaping)
        assert not earlier_waves(self.topics)

    @action(TOPICS, refusable=True)
    def start_from_a_codebook(self):
        keywords = [", ".join(self.world.words(subject, "en")[3:7]) for subject in FIRST_SUBJECTS]
        sheet = pd.DataFrame({"theme": ["A", "A", ""], "code": ["x", "y", "z"], "keywords": keywords})
        model, corpus = self.workspace.stored_model, self.workspace.corpus
        topics = Topics.from_codebook(model, corpus, sheet, posteriors=self.posteriors, warn=self.fail)
        save_topics(self.workspace, replaced_by(self.topics, topics) if self.topics else topics)
        shaping = Shaping().having_made(
            *(("topic", number) for number in (1, 2, 3)), ("theme", 1), ("theme", 2)
        )
        if has_topics(self):
            self.edited(shaping, found_again=True)
        self.shaping = shaping

    @action(needs=has_topics)
    def use_the_saved_codebook(self):
        model, folder = self.workspace.stored_model, self.home / "codebook"
        SharedCodebook.of(self.topics, "en").save(folder, model)
        again = Topics.from_codebook(model, self.workspace.corpus, folder, warn=self.fail)
        keys = self.documents["text"].reset_index(drop=True)
        ours, theirs = (own.codes()[["row", "topic"]] for own in (self.topics, again))
        alone = keys.index[~keys.duplicated(keep=False)]  # one decision holds for all equal texts there
        assert (
            ours[ours["row"].isin(alone)].values.tolist() == theirs[theirs["row"].isin(alone)].values.tolist()
        )

    def fail(self, warning):
        raise AssertionError(warning)
