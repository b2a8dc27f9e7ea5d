"""The Classify, Review and Transfer pages, without a browser."""

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.label_coverage import uncovered_topics
from mbay_app.analysis.labelling import Labelling, Recipe, random_sample, review_queue
from mbay_app.figures.classify import distinct_names, highlighted_text
from mbay_app.project.home import grow_project, open_project, start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_app.project.tasks.measuring import REVIEWED, measure_project
from mbay_core import Corpus, MBayError, Topics
from mbay_core.classify.examples import NO_LABEL
from mbay_core.classify.names import Names
from mbay_core.classify.pipeline import Options, Pipeline
from tests.app.pages import choose, html_of, press, show, texts, widget
from tests.classify.planted import DIM, planted


@pytest.fixture
def table(toy_world):
    table = pd.concat([toy_world.documents(6, code) for code in ("en", "de")], ignore_index=True)
    table.loc[47, "text"] = ""
    return table


@pytest.fixture
def start(tmp_path, toy_model_folder, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    return lambda table: start_project("Test", Corpus.from_table(table), toy_model_folder)


def saved(project):
    return Labelling.from_bundle(project.load_part("labelling"))


def test_train_then_classify_text_files_and_the_project(start, table, toy_world):
    project = start(table.assign(label=table["label"].where(table["language"] == "en")))
    app = show("classify", project)
    press(app, "Train")
    widget(app.text_area, "Text").set_value(" ".join(toy_world.words("health", "fr")))
    widget(app.main.selectbox, "Language").set_value("fr")
    press(app, "Classify text")
    assert app.subheader[0].value.startswith("health")

    choose(app, "Classify", "Files")
    upload = toy_world.documents(3, "fr")
    app.file_uploader[0].set_value([("new.csv", upload.to_csv(index=False).encode(), "text/csv")]).run()
    assert app.dataframe[0].value["label"].tolist() == upload["label"].tolist()

    grow_project(project, Corpus.from_table(upload))
    choose(app, "Classify", "This project")
    widget(app.main.multiselect, "Label").set_value(["health"]).run()
    assert app.dataframe[0].value["language"].value_counts().to_dict() == {
        "English": 6,
        "German": 6,
        "French": 3,
    }


def test_train_from_names_and_from_topics(start, table, toy_world, toy_model):
    project = start(table.drop(columns="label"))
    project.save_parts(topic_parts(Topics.fit(toy_model, project.corpus(), 4)))
    app = show("classify", project)
    press(app, "Train")
    assert "at least two" in app.error[0].value
    typed = [f"{name}: {', '.join(toy_world.words(name, 'de')[:3])}" for name in toy_world.subjects]
    app.text_area[0].set_value("\n".join(typed))
    press(app, "Train")
    assert saved(project).judged["closest"][:47].tolist() == table["label"][:47].tolist()
    choose(app, "Train from", "topics")
    press(app, "Train")
    assert saved(project).recipe.origin == "topics"
    assert len(saved(project).classifier.classes_) == 4


def test_review_saves_skips_and_undoes(start, table):
    project = start(table)
    assert "no classifier yet" in show("review", project).subheader[0].value
    press(show("classify", project), "Train")
    second = review_queue(saved(project))[1]
    app = show("review", project)
    press(app, "Skip")
    press(app, "sports")
    assert saved(project).corrected.to_dict() == {second: "sports"}
    press(app, "Undo the last one")
    assert saved(project).corrected.empty


def test_removing_documents_says_how_many_answers_go_with_them(start, table):
    project = start(table[:24])
    grow_project(project, Corpus.from_table(table[24:]))
    press(show("classify", project), "Train")
    labelling, posteriors = saved(project), project.posteriors()
    for row in (0, 1, 30):
        labelling = labelling.correct(row, "sports", posteriors)
    open_project(project.id).save_part("labelling", labelling.to_bundle())
    app = show("overview", project)
    next(button for button in app.button if button.label == "Remove").click().run()
    assert "**2 answers** that you gave" in texts(app.markdown)


def test_a_random_sample_gives_names_an_accuracy_and_intervals(start, table, toy_world):
    project = start(table.drop(columns="label"))
    app = show("classify", project)
    app.text_area[0].set_value("\n".join(f"{s}: {toy_world.words(s, 'en')[0]}" for s in toy_world.subjects))
    press(app, "Train")
    choose(app, "Classify", "Shares")
    assert "no intervals" in texts(app.caption)
    labelling, everything = saved(project), np.ones(48, dtype=bool)
    *first, last = random_sample(labelling, everything)[1][:20]
    for row in first:
        labelling = labelling.correct(row, table["label"][row], project.posteriors(), sampled=True)
    project.save_part("labelling", labelling.to_bundle())
    app = show("review", project)
    choose(app, "Order", "Check a random sample")
    press(app, "None of these")
    assert saved(project).corrected[last] == NO_LABEL
    assert "random sample of 20" in texts(app.markdown)
    assert html_of(app).count("% to ") == 5


def test_review_asks_again_for_an_answer_with_a_parted_label(start, table):
    project = start(table.assign(label=table["label"].where(table["language"] == "en")))
    classify = show("classify", project)
    press(classify, "Train")
    widget(classify.selectbox, "Label to rename").set_value("health")
    widget(classify.text_input, "New name").set_value("sports")
    press(classify, "Rename")
    review = show("review", project)
    choose(review, "Order", "Check a random sample")
    press(review, "sports")
    press(show("classify", project), "Restore the original labels")
    assert "health or sports when they were merged" in texts(review.run().caption)
    press(review, "health")
    assert saved(project).corrected.tolist() == ["health"]


def test_an_answer_from_a_stale_tab_is_kept(start, table):
    project = start(table)
    press(show("classify", project), "Train")
    asked = review_queue(saved(project))[0]
    stale, other = show("review", project), show("review", project)
    press(other, "health")
    press(other, "health")
    press(stale, "sports")
    assert len(saved(project).corrected) == 2
    assert saved(project).corrected[asked] == "sports"


def test_training_again_remembers_and_own_labels_outrank_the_classifiers(start, table):
    table["desk"] = table["label"].str.upper()
    table.loc[0, "desk"] = "SPORTS"
    project = start(table)
    app = show("classify", project)
    widget(app.selectbox, "Column of labels").set_value("desk").run()
    widget(app.multiselect, "Examples in").set_value(["en"])
    widget(app.selectbox, "Classifier").set_value("LR")
    press(app, "Train")
    recipe, app = saved(project).recipe, show("classify", project)
    press(app, "Train")
    assert saved(project).recipe == recipe == Recipe("column", "desk", "LR", languages=("en",))
    widget(app.selectbox, "Label to rename").set_value("SPORTS")
    widget(app.text_input, "New name").set_value("Games")
    press(app, "Rename")
    choose(app, "Classify", "This project")
    assert app.dataframe[0].value.loc[0, ["label", "status"]].tolist() == ["Games", "given"]
    press(app, "Restore the original labels")
    assert "SPORTS" in saved(project).labels


def test_a_topic_without_a_label_is_shown_and_can_become_one(start, toy_world, toy_model):
    project = start(toy_world.documents(20, "en").drop(columns="label"))
    project.save_parts(topic_parts(Topics.fit(toy_model, project.corpus(), 4)))
    app = show("classify", project)
    app.text_area[0].set_value(
        "\n".join(" ".join(toy_world.words(s, "en")[:3]) for s in toy_world.subjects[:3])
    )
    press(app, "Train")
    assert [button.label for button in app.button].count("Add as a label") == 1
    press(app, "Add as a label")
    assert len(set(saved(project).judged["closest"])) == 4
    assert "Add as a label" not in [button.label for button in app.button]


def test_documents_without_a_topic_are_no_uncovered_topic():
    points, _ = planted()
    names = Names(("Art", "sport"), np.eye(2, DIM)[::-1])
    pipeline = Pipeline.from_names(Options(), names, points)
    for last, expected in ((3, [3]), (0, [])):
        assert list(uncovered_topics(pipeline, points, np.repeat([1, 2, last], 40), names).index) == expected


def test_transfer_takes_reviewed_labels_and_knows_when_they_have_changed(start, table):
    project = start(table.assign(label=table["label"].where(table["language"] == "en")))
    assert "Only English has labels" in texts(show("transfer", project).warning)
    points = project.posteriors()
    labelling = Labelling.start(Recipe("column", "label"), points, table["label"][:24]).up_to_date(points)
    for row in range(24, 46):
        labelling = labelling.correct(row, table["label"][row], points, sampled=True)
    project.save_part("labelling", labelling.to_bundle())
    measure_project(project.id, None, REVIEWED, ["GLC"], {"splits": 2})
    app = show("transfer", project)
    assert app.metric[0].value != "–"
    assert "Out of date" not in texts(app.warning)
    project.save_part(
        "labelling", labelling.after(labelling.decisions.without_answer(30), points).to_bundle()
    )
    assert "Out of date" in texts(show("transfer", project).warning)


def test_transfer_keeps_its_column_in_a_new_tab(start, table):
    project = start(table.assign(desk=table["label"].str.upper()))
    measure_project(project.id, None, "desk", ["GLC"], {"splits": 2})
    app = show("transfer", project)
    app.session_state[f"setup-transfer-{open_project(project.id).revisions['transfer']}"] = True
    assert widget(app.run().selectbox, "Column of labels").value == "desk"


def test_long_labels_stay_distinct_when_shortened():
    names = [f"Complaints about the delivery of orders: {end}" for end in ("late", "lost", "damaged")]
    shown = distinct_names([*names, "Price"], 30)
    assert [name.split()[-1] for name in shown] == ["late", "lost", "damaged", "Price"]
    assert max(map(len, shown)) <= 31


def test_the_threshold_is_saved_and_a_failed_save_is_not_retried(start, table, monkeypatch):
    project = start(table)
    app = show("classify", project)
    press(app, "Train")
    app.slider[0].set_value(80).run()
    assert saved(project).recipe.threshold == 0.8

    def fail(*arguments, **keywords):
        raise MBayError("The disk is full.")

    monkeypatch.setattr(type(project), "save_parts", fail)
    app.slider[0].set_value(30).run()
    assert (len(app.error), app.slider[0].value) == (1, 80)


def test_review_with_several_labels(start, table):
    project = start(table)
    app = show("classify", project)
    widget(app.selectbox, "Several labels a document").set_value(";")
    press(app, "Train")
    app = show("review", project)
    widget(app.multiselect, "Labels").set_value(["health", "sports"])
    press(app, "Save labels")
    assert saved(project).corrected.tolist() == ["health;sports"]


def test_every_section_of_transfer(start, table):
    table.loc[30, "label"] = "sports"
    project = start(table)
    measure_project(
        project.id, list(range(2, 48)), "label", ["GLC", "GLC (paper)", "GLCU-P (paper)"], {"splits": 2}
    )
    app = show("transfer", project)
    assert [metric.label for metric in app.metric] == ["Zero-shot average", "In-language average"]
    assert app.dataframe[0].value[["id", "label", "predicted"]].to_numpy().tolist() == [
        ["31", "sports", "politics"]
    ]
    for section, charts in (("Classifiers", 2), ("Number of labels", 1), ("Reliability", 1)):
        choose(app, "Show", section)
        assert len(app.get("plotly_chart")) == charts


def test_highlighting_keeps_the_text_and_its_direction():
    spans = pd.DataFrame({"start": [0, 9], "end": [4, 13], "contribution": [2.0, -1.0]})
    shown = highlighted_text("שלום <b> עולם", spans)
    assert 'dir="auto"' in shown
    assert ">שלום</mark> &lt;b&gt; <mark" in shown
