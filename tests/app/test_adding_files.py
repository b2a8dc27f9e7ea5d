"""What one upload says of the next, and a file that comes in again."""

import json

import pandas as pd
import pytest

from mbay_app.project.batches import Origin
from mbay_app.project.home import list_projects, open_project
from mbay_app.widgets import intake
from mbay_core.errors import silent
from mbay_core.io import ReadOptions
from tests.app.pages import choose, press, show, texts, widget

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(autouse=True)
def _stay(monkeypatch):
    monkeypatch.setattr(intake, "_show", lambda project_id: None)
    monkeypatch.setattr(intake, "go_to", lambda view: None)


def load(path, project=None, adding=True, render=None):
    app = show("load", project, render)
    choose(app, "From", "Path on this computer")
    widget(app.text_input, "File, zip or folder").set_value(str(path))
    press(app, "Read")
    if project and adding and not render:
        assert not widget(app.radio, "Where to").set_value(True).run().exception
    return app


def create(app):
    press(app, "Create project")
    return list_projects()[0][0]


def pick(app, label, option):
    box = widget(app.selectbox, label)
    assert not box.set_value(box.options.index(option)).run().exception


def as_in_classify():
    from mbay_app.widgets.reading import read_files

    read_files("")


@pytest.mark.parametrize("adding", [True, False])
def test_the_next_file_gets_the_columns_of_the_last_and_its_own_language(tmp_path, adding):
    german = "Die Lieferung kam viel zu spät und war beschädigt, Nummer {}"
    french = "La livraison est arrivée beaucoup trop tard et abîmée, numéro {}"
    for name, text in (("de", german), ("fr", french)):
        rows = [text.format(number) for number in range(5)]
        pd.DataFrame({"text": "-", "remark": rows}).to_csv(tmp_path / f"{name}.csv", index=False)
    app = load(tmp_path / "de.csv")
    widget(app.multiselect, "Text").set_value(["remark"]).run()
    pick(app, "Language of all", "German")
    app = load(tmp_path / "fr.csv", create(app), adding)
    press(app, "Add 5 documents" if adding else "Create project")
    project = list_projects()[0][0]
    assert project.posteriors().language.tolist() == ["de"] * 5 * adding + ["fr"] * 5
    assert project.corpus().table["text"].iloc[-1] == french.format(4)


def test_a_stored_reading_gives_only_what_holds_for_its_kind_of_file():
    options = {"text_columns": ["remark"], "delimiter": ";", "language": "de", "encoding": "cp1252"}
    origin = Origin([{"kind": ["remark"], "options": options | {"date_order": "mdy", "folders": "language"}}])
    assert origin.corrections() == {("remark",): ReadOptions(("remark",), delimiter=";")}


def test_one_text_file_is_cut_as_the_documents_were_that_it_joins(tmp_path, toy_world):
    lines = toy_world.documents(8, "en")["text"][:31]
    for name in ("two/a.txt", "two/b.txt", "c.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\n".join(lines + name))
    of_files = create(load(tmp_path / "two"))
    assert texts(load(tmp_path / "c.txt", of_files).subheader) == "1 document"
    assert texts(load(tmp_path / "c.txt", of_files, render=as_in_classify).subheader) == "1 document"
    app = load(tmp_path / "c.txt", of_files, adding=False)
    assert texts(app.subheader) == "31 documents"
    assert texts(load(tmp_path / "two", create(app)).subheader) == "62 documents"


def test_every_unreadable_file_is_counted_once_until_it_is_read(tmp_path, toy_world):
    def count(app):
        return [own.label for own in (*app.expander, *app.status) if "could not be read" in own.label]

    folder, own = tmp_path / "files", toy_world.documents(1, "en")["text"]
    folder.mkdir()
    for name in ("a.xyz", "b.csv", *(f"{number}.txt" for number in range(7))):
        (folder / name).write_bytes(b"")
    (folder / "good.txt").write_text(own[0])
    app = load(folder)
    assert count(app) == ["9 files could not be read"]
    project = create(app)
    (folder / "more.txt").write_text(own[1])
    press(load(folder, project), "Add 1 document")
    assert count(show("overview", project)) == ["9 files could not be read"]
    (folder / "0.txt").write_text(own[2])
    (folder / "b.csv").write_text(f"text\n{own[3]}\n")
    press(load(folder, project), "Add 1 document and update 1")
    assert count(show("overview", project)) == ["7 files could not be read"]
    (folder / "b.csv").write_text("")  # next week's export, under the same name
    (folder / "last.txt").write_text(own[0] + own[1] + own[2] + own[3])
    press(load(folder, project), "Add 1 document")
    assert count(show("overview", project)) == ["8 files could not be read"]


def test_a_status_does_not_become_the_label_when_it_begins_to_vary(tmp_path, toy_world):
    table = toy_world.documents(3, "en")[["text", "language"]].assign(Status="open")
    table.to_csv(path := tmp_path / "tickets.csv", index=False)
    project = create(load(path))
    table.assign(Status=["closed"] * 3 + ["open"] * 9).to_csv(path, index=False)
    press(load(path, project), "Update 3 documents")
    saved = open_project(project.id).corpus().table
    assert (saved["Status"] == "closed").sum() == 3 and (saved["label"] == "").all()


@pytest.mark.parametrize("other", ["lacks the labels", "has a further column"])
def test_an_export_with_other_columns_leaves_the_labels_alone(tmp_path, toy_world, other):
    table = toy_world.documents(6, "en")[["text", "label"]].rename(columns={"label": "Desk"})
    table.assign(Status="open").to_csv(path := tmp_path / "tickets.csv", index=False)
    project = create(load(path))
    later = table.assign(Status=["closed"] * 8 + ["open"] * 16)
    later = later.drop(columns="Desk") if other == "lacks the labels" else later.assign(Owner="")
    later.to_csv(path, index=False)
    press(load(path, project), "Update 8 documents")
    saved = open_project(project.id).corpus().table
    assert saved["label"].tolist() == saved["Desk"].tolist() == table["Desk"].tolist()
    assert (saved["Status"] == "closed").sum() == 8


def test_labels_under_another_name_join_the_projects_and_make_no_half_empty_column(tmp_path, toy_world):
    first, later = (toy_world.documents(3, "en", seed=seed)[["text", "label"]] for seed in (0, 1))
    first.to_csv(tmp_path / "a.csv", index=False)
    later.rename(columns={"label": "Category"}).to_csv(tmp_path / "b.csv", index=False)
    project = create(load(tmp_path / "a.csv"))
    press(load(tmp_path / "b.csv", project), "Add 12 documents")
    saved = open_project(project.id).corpus().table
    assert saved["label"].tolist() == [*first["label"], *later["label"]] and "Category" not in saved


@pytest.mark.parametrize("as_a_job", [False, True])
def test_changed_tickets_are_shown_and_updated(tmp_path, toy_world, monkeypatch, as_a_job):
    def start_job(key, title, function, arguments, inputs):
        monkeypatch.chdir(tmp_path)
        for name, content in inputs:
            (tmp_path / name).write_bytes(content)
        started.append(function(**json.loads(json.dumps(arguments)), progress=silent))

    table, started = toy_world.documents(3, "en").assign(id=range(12), Status="open"), []
    table[:10].to_csv(path := tmp_path / "tickets.csv", index=False)
    project = create(load(path))
    table.loc[[1, 4], "Status"] = "closed"
    table.to_csv(path, index=False)
    monkeypatch.setattr(intake, "start_job", start_job)
    monkeypatch.setitem(intake._DOCUMENTS_IN_PAGE, "fast", 3 if as_a_job else 100)
    app = load(path, project)
    choice = app.radio[-1]
    assert choice.label.replace("\\", "") == "**2 known documents changed**, in Status (2)"
    assert app.dataframe[0].value[["id", "before", "after"]].to_numpy().tolist()[1] == ["4", "open", "closed"]
    assert widget(choice.set_value("add").run().button, "Add 4 documents")
    app.radio[-1].set_value("update").run()
    press(app, "Add 2 documents and update 2")
    assert open_project(project.id).corpus().table["Status"].tolist() == table["Status"].tolist()
    assert len(started) == as_a_job and widget(load(path, project).button, "Add 0 documents").disabled
