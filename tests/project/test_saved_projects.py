import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from mbay_app.project.home import (
    delete_project,
    grow_project,
    list_projects,
    open_project,
    start_project,
)
from mbay_app.project.project import ConflictError
from mbay_core import MBayError
from mbay_core.io.corpus import Corpus
from mbay_core.io.storage import Bundle
from mbay_core.model.base import Model


def note(text):
    return Bundle({"text": text}, {"codes": np.frombuffer(text.encode(), np.uint8)})


def test_a_reopened_project_has_its_documents_posteriors_and_parts(project, corpus, toy_model):
    project.save_part("labels", Bundle({"a": 1}, {"x": np.arange(3)}, {"t": pd.DataFrame({"name": ["NA"]})}))

    again = open_project(project.id)

    pd.testing.assert_frame_equal(again.corpus().table, corpus.table)
    expected = toy_model.infer(corpus)
    for name in ("mean", "variance", "language", "language_confidence", "tokens", "coverage", "note"):
        np.testing.assert_array_equal(getattr(again.posteriors(), name), getattr(expected, name))
    part = again.load_part("labels")
    assert (part.meta, part.arrays["x"].tolist(), part.tables["t"]["name"][0]) == ({"a": 1}, [0, 1, 2], "NA")
    assert again.load_part("topics") is None
    assert (again.name, again.model_fingerprint) == ("Survey", toy_model.fingerprint)


def test_added_documents_are_placed_like_the_first_after_the_model_folder_is_gone(
    corpus, toy_model_folder, tmp_path
):
    shutil.copytree(toy_model_folder, tmp_path / "model")
    project = start_project("Survey", corpus, tmp_path / "model", "converged")
    shutil.rmtree(tmp_path / "model")

    grow_project(project, Corpus.from_table(corpus.table[["text", "language"]].assign(shop="7")))

    again, size = open_project(project.id), len(corpus)
    np.testing.assert_array_equal(again.posteriors().mean[size:], again.posteriors().mean[:size])
    assert again.corpus().table["shop"].tolist() == [""] * size + ["7"] * size
    assert again.batch_sizes == [size, size]


def test_a_model_saved_over_the_original_does_not_reach_the_project(corpus, toy_model, tmp_path):
    toy_model.save(tmp_path / "model")
    project = start_project("Survey", corpus, tmp_path / "model")

    toy_model.with_languages({"de": toy_model.lexicon["fr"]}, {}).save(tmp_path / "model")

    assert Model.load(tmp_path / "model").fingerprint != project.model_fingerprint
    kept = Model.load(project.model_folder)
    assert kept.fingerprint == project.model_fingerprint
    np.testing.assert_array_equal(kept.lexicon["de"].rows, toy_model.lexicon["de"].rows)


def test_a_stale_writer_is_refused_and_saves_none_of_its_parts(project):
    first, second = open_project(project.id), open_project(project.id)
    first.save_part("topics", note("first"))

    with pytest.raises(ConflictError, match="another tab"):
        second.save_parts({"labels": note("second"), "topics": note("second")})

    assert second.load_part("labels") is None
    assert second.load_part("topics").meta["text"] == "first"
    second.save_part("topics", note("second, having looked"))


def test_saving_one_part_does_not_count_as_having_seen_another(project):
    first, second = open_project(project.id), open_project(project.id)
    first.save_part("topics", note("first"))
    second.save_part("labels", note("second"))

    with pytest.raises(ConflictError):
        second.save_part("topics", None)


def test_writers_of_different_parts_lose_nothing(project):
    def write(name):
        own = open_project(project.id)
        for step in range(10):
            own.save_part(name, note(f"{name} {step}"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abcd"))

    assert [project.load_part(name).meta["text"] for name in "abcd"] == ["a 9", "b 9", "c 9", "d 9"]


@pytest.mark.parametrize("writes_that_fit", range(4))
def test_a_full_disk_leaves_the_project_as_it_was(project, corpus, monkeypatch, writes_that_fit):
    before = {path.name: path.read_bytes() for path in project.folder.glob("[!.]*.*")}
    room = iter(range(writes_that_fit))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(MBayError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        project.add_documents(Corpus(corpus.table[:2]), project.posteriors()[:2])

    assert {path.name: path.read_bytes() for path in project.folder.glob("[!.]*.*")} == before
    assert len(project) == len(corpus)


def test_a_project_can_be_read_on_a_disk_too_full_for_its_lock(project, monkeypatch):
    def acquire(lock):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project.save_part("topics", note("kept"))
    monkeypatch.setattr(FileLock, "acquire", acquire)

    assert list_projects()[0][0].load_part("topics").meta["text"] == "kept"
    with pytest.raises(MBayError, match="No space left"):
        project.save_part("topics", None)


def test_a_start_that_fails_leaves_nothing(corpus, toy_model_folder, home):
    with pytest.raises(MBayError):
        start_project("Survey", corpus, toy_model_folder, "no such mode")

    assert list((home / "projects").iterdir()) == []


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: (folder / "manifest.json").write_text('{"format": "mbay-pro'), "damaged"),
        (lambda folder: (folder / "manifest.json").unlink(), "no manifest"),
        (lambda folder: edit_manifest(folder, parts=[]), "damaged"),
        (lambda folder: edit_manifest(folder, changed="soon"), "damaged"),
        (lambda folder: edit_manifest(folder, version=99), "format 99"),
        (lambda folder: next(folder.glob("documents.*")).unlink(), "damaged"),
        (lambda folder: shutil.rmtree(folder / "model"), "not a model"),
    ],
)
def test_a_damaged_project_is_named_and_the_others_open(project, corpus, toy_model_folder, harm, cause):
    sound = start_project("Sound", corpus, toy_model_folder)
    harm(project.folder)

    projects, [unreadable] = list_projects()

    assert [p.id for p in projects] == [sound.id]
    assert unreadable.id == project.id and cause in unreadable.cause
    delete_project(project.id)
    assert list_projects()[1] == []


def test_a_file_that_was_cut_short_is_noticed_when_read(project):
    path = next(project.folder.glob("posteriors.*.safetensors"))
    path.write_bytes(path.read_bytes()[:-4])

    with pytest.raises(MBayError, match="damaged"):
        project.posteriors()


def test_saving_into_a_deleted_project_does_not_bring_it_back(project):
    delete_project(project.id)

    with pytest.raises(MBayError, match="deleted"):
        project.save_part("topics", note("late"))
    assert not project.folder.exists()


def test_names_and_ids_never_steer_a_path(project, corpus, toy_model_folder, home):
    odd = start_project("../../elsewhere", corpus, toy_model_folder)

    assert odd.folder.parent == home / "projects" and odd.name == "../../elsewhere"
    with pytest.raises(MBayError, match="does not exist"):
        open_project(f"../projects/{project.id}")
