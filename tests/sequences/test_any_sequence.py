"""What an analyst has decided stays decided, through random sequences of every action on a project.

The actions and the export go through the functions that the pages call, on a project on disk. For a longer
search, set MBAY_SEQUENCES to the number of sequences, and MBAY_SEQUENCE_SEED to any other number.
"""

import os
from collections import Counter

import pytest
import streamlit
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    initialize,
    run_state_machine_as_test,
)

from mbay_app.analysis.ratings import Scale
from mbay_app.project.tasks import embedding, updating
from mbay_app.session import open_in_this_tab
from mbay_app.state import workspace as workspaces
from mbay_core import Tone, train
from mbay_core.errors import silent
from mbay_core.training import grow
from tests.sequences.code_actions import CodeActions
from tests.sequences.label_actions import LabelActions
from tests.sequences.project_actions import RULES, flags
from tests.sequences.survey import FIRST_SUBJECTS
from tests.sequences.tone_actions import ToneActions, untrained_tone

SEQUENCES = int(os.environ.get("MBAY_SEQUENCES", "4"))
SEED = int(os.environ.get("MBAY_SEQUENCE_SEED", "0"))
STEPS = 20


class Analyst(CodeActions, LabelActions, ToneActions):
    @initialize(
        topics=st.sampled_from([True, True, False]),
        labels=st.sampled_from(["column", "names", ""]),
        rough=flags,
    )
    def start(self, topics, labels, rough):
        self.forget()
        corpus, model = (
            self.read(self.documents),
            str(embedding.starter_folder() if rough else self.model_folder),
        )
        open_in_this_tab(updating.take_in(corpus, name=self.name, model=model, progress=silent))
        self.look()
        if topics:
            self.find_topics()
        if labels == "column":
            self.train_from_a_column(column="label")
        elif labels:
            self.train_from_names(subjects=FIRST_SUBJECTS)


@pytest.fixture
def analyst(toy_world, toy_model_folder, tmp_path, monkeypatch):
    """Makes analysts. The starter is a rough toy model, under which many documents lie near a border."""

    def add_somali(model, codes, corpus, progress):
        return model.with_languages({"so": model.lexicon["fr"]}, {"step": "add-language"})

    train(toy_world.parallel(300, seed=1), dim=32, epochs=3, device="cpu").save(tmp_path / "starter")
    monkeypatch.setenv("MBAY_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(embedding, "starter_folder", lambda: tmp_path / "starter")
    monkeypatch.setattr(grow, "add_languages", add_somali)
    monkeypatch.setattr(Tone, "load", lambda model: untrained_tone(model, tmp_path / "tone"))
    monkeypatch.setattr(workspaces, "_PROJECTS", None)
    yield lambda ran: Analyst(toy_world, toy_model_folder, ran)
    streamlit.session_state.clear()


def test_one_sequence_in_which_every_action_takes_effect(analyst):
    """Chance needs several hundred steps to reach them all."""
    user = analyst(ran := Counter())
    user.start(topics=False, labels="names", rough=True)
    user.switch_weights()
    user.set_a_scale(scale=Scale((1, 4)))
    user.rename_the_project(name="2024")
    user.check_a_random_sample(label=0, times=22)
    user.merge_labels(which=1, into=1)
    user.answer_the_least_certain(label=0, times=2)
    user.add_a_label()
    user.undo_an_answer(which=0)
    user.train_from_names(subjects=FIRST_SUBJECTS)
    user.restore_the_original_labels()
    user.train_from_a_column(column="area")
    user.rename_a_label(which=0, name="Sonstiges")
    user.answer_the_least_certain(label=3, times=3)
    user.set_the_threshold(threshold=0.5)
    user.try_to_remove_everything()
    user.find_topics()
    user.correct_a_tone(which=1, tone="positive")
    user.correct_a_tone(which=2, tone="neutral")
    user.tidy_clauses(as_job=False)
    user.switch_the_method(release=False)
    user.add_a_batch(size=24, new_subject=True, repeats=8)
    user.find_another_number(count=5, release=False)
    user.rename(level="topic", which=4, name="Wi-Fi")
    user.find_another_number(count=8, release=False)
    user.merge(level="topic", first=0, second=0)
    user.tidy_words(as_job=False, subject="health")
    user.add_a_batch(size=6, new_subject=False, repeats=0)
    user.add_a_topic_of_the_last_documents()
    user.seed_a_topic(subject="politics", name="=1+1")
    user.split(which=0, parts=2)
    user.move(which=0, to=None)
    user.find_topics_again(release=True)
    user.undo()
    user.correct_a_code(which=1, topic=0)
    user.add_a_code(subject="health")
    user.delete_a_topic(which=2)
    user.tidy_copies(as_job=True)
    user.switch_stock_text(which=0)
    user.add_changed_documents(column="text", update=True, first=0, more=True)
    user.code_an_answer(which=2, topic=1, sampled=False)
    user.use_the_saved_codebook()
    user.recode_the_earlier_waves()
    user.restart(memo=True)
    user.tidy_paragraphs(as_job=False)
    user.add_a_language()
    user.remove_some_rows(first=0, every=99)
    user.take_a_language_models_answer(level="topic", which=0)
    user.switch_the_correction(release=False)
    user.clear_the_answers()
    user.train_from_topics()
    user.carry_over()
    user.undo_a_correction()
    user.remove_a_batch(batch=0)
    user.start_from_a_codebook()
    user.export_and_import()
    assert set(+ran) == RULES, user.refusals


def test_random_sequences_of_actions(analyst):
    ran = Counter()
    options = settings(
        max_examples=SEQUENCES,
        stateful_step_count=STEPS,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(lambda: analyst(ran)), settings=options)
    assert len(+ran) > len(RULES) / 3, ran
