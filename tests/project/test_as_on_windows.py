"""Windows refuses to rename what is open elsewhere. Here that refusal is simulated."""

import json
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from mbay_app.project.folders import jobs_folder
from mbay_app.project.jobs import list_jobs
from mbay_core import MBayError
from mbay_core.io import storage


def refusing(monkeypatch, method, times):
    real, left = getattr(Path, method), [None] * times

    def refuse(path, target):
        if left:
            left.pop()
            raise PermissionError(13, "Access is denied")
        return real(path, target)

    monkeypatch.setattr(Path, method, refuse)


def test_a_manifest_that_another_tab_is_reading_is_replaced_a_moment_later(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_PAUSES", (0, 0))
    store = storage.Store(tmp_path, "project", 1)
    refusing(monkeypatch, "replace", 2)
    store.commit({"name": "new"})
    assert store.read_manifest()["name"] == "new"


def test_a_job_whose_log_is_still_open_is_forgotten_at_once_and_removed_later(tmp_path, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    monkeypatch.setattr(storage, "_PAUSES", ())
    (folder := jobs_folder() / "one").mkdir(parents=True)
    (folder / "job.json").write_text(json.dumps({"key": "", "title": "", "started": 0}))
    refusing(monkeypatch, "rename", 2)
    list_jobs()[0].dismiss()
    assert list_jobs() == [] and folder.exists()
    assert list_jobs() == [] and not folder.exists()


def test_a_folder_that_refuses_writing_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def refuse(path, *_):
        tries.append(path)
        assert len(tries) < 100, "It would go on for hours."
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch, pytest.raises(MBayError, match="Access is denied"):
        patch.setattr(os, "open", refuse)
        patch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
        storage.check_can_write(tmp_path)
    assert len(tries) == 1
