import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from mbay_app.project import home as home_module
from mbay_app.project.home import import_project, list_projects
from mbay_core import MBayError
from mbay_core.io.storage import Bundle
from mbay_core.model.base import Model
from tests.project.exporting import exported


def repacked(content, change):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def test_an_exported_project_opens_on_a_machine_without_its_model(project, corpus, tmp_path, monkeypatch):
    project.save_part("topics", Bundle({"name": "Prices"}))
    content = exported(project)
    monkeypatch.setenv("MBAY_HOME", str(tmp_path / "elsewhere"))

    copy = import_project(io.BytesIO(content), "survey.mbay")

    assert [p.id for p in list_projects()[0]] == [copy.id]
    assert copy.load_part("topics").meta == {"name": "Prices"}
    assert copy.corpus().table.equals(corpus.table)
    np.testing.assert_array_equal(Model.load(copy.model_folder).infer(corpus).mean, project.posteriors().mean)


def test_a_project_file_of_format_1_opens():
    with (Path(__file__).parent / "format_1.mbay").open("rb") as stream:
        project = import_project(stream, "format_1.mbay")

    table, posteriors = project.corpus().table, project.posteriors()
    assert (project.name, project.inference, project.batch_sizes) == ("Format 1", "fast", [2, 1])
    assert table[["text", "shop"]].to_numpy().tolist() == [["sun rain", "007"], ["", "008"], ["goal", ""]]
    assert posteriors.note.tolist() == ["", "no text", ""]
    assert project.load_part("notes").tables["names"]["name"].tolist() == ["Weather"]
    assert Model.load(project.model_folder).infer(["Sonne"], "de").placed.all()


def change_manifest(members, **changes):
    members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | changes)


def data_file(members, start):
    return next(name for name in members if name.startswith(start))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.pop("manifest.json"), "not a project file"),
        (lambda members: members.pop(data_file(members, "model/en.")), "damaged"),
        (lambda members: members.update({data_file(members, "documents."): b"other"}), "was changed"),
        (lambda members: change_manifest(members, version=2), "Upgrade mbay"),
        (lambda members: change_manifest(members, model="another"), "not the one"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_leaves_nothing(project, home, change, cause):
    with pytest.raises(MBayError, match=cause) as refusal:
        import_project(io.BytesIO(repacked(exported(project), change)), "survey.mbay")

    assert "survey.mbay" in str(refusal.value)
    assert list((home / "projects").iterdir()) == [project.folder]


def test_a_file_that_is_cut_short_or_too_large_is_refused(project, monkeypatch):
    content = exported(project)
    with pytest.raises(MBayError, match="cut short"):
        import_project(io.BytesIO(content[: len(content) // 2]), "survey.mbay")

    monkeypatch.setattr(home_module, "LARGEST_PROJECT", 1000)
    with pytest.raises(MBayError, match="limit"):
        import_project(io.BytesIO(content), "survey.mbay")


def test_members_that_the_manifest_does_not_name_are_not_unpacked(project, tmp_path):
    content = repacked(exported(project), lambda members: members.update({"../stray": b"", "stray": b""}))

    import_project(io.BytesIO(content), "survey.mbay")

    assert list(tmp_path.rglob("stray")) == []
