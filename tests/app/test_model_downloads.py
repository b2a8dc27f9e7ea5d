"""The first use of a teacher or a sentence-transformer, against a local server that plays the model hub."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import numpy as np
import pytest

from mbay_app.project.folders import models_folder
from mbay_app.project.jobs import list_jobs
from mbay_app.project.models import list_models
from mbay_core import MBayError, Model
from mbay_core.training import teacher as teacher_module
from mbay_core.training.teacher import LABSE, Teacher, download_needed
from tests.app.pages import choose, press, show, texts, widget
from tests.project.waiting import ended, wait_for

COMMIT = "1" * 40


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        path, files = self.path.split("?")[0], self.server.files
        if isinstance(fault := self.server.fault, int):
            return self.send_error(fault)
        name = None
        if "/tree/" in path:
            entries = [{"type": "file", "path": n, "size": len(c), "oid": COMMIT} for n, c in files.items()]
            content = json.dumps(entries).encode()
        elif path.startswith("/api/"):
            listed = [{"rfilename": name} for name in files]
            content = json.dumps({"id": LABSE, "sha": COMMIT, "siblings": listed}).encode()
        else:
            content = files[name := path.split("/resolve/")[1].split("/", 1)[1]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            if fault == ("hangs", name):
                self.server.released.wait()
            elif fault == ("breaks off", name):
                self.wfile.write(content[: len(content) // 2])
            else:
                self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_transformer, tmp_path, monkeypatch):
    server, folder = ThreadingHTTPServer(("127.0.0.1", 0), Hub), tiny_transformer[0]
    server.files = {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
    server.fault, server.released = None, threading.Event()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", address)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    # This process has read those already.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    for module in ("constants", "file_download"):  # before 1.0, the latter has a copy
        monkeypatch.setattr(f"huggingface_hub.{module}.HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
    monkeypatch.setattr("huggingface_hub.file_download.time", Mock(wraps=time, sleep=Mock()))  # between tries
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("fault", [403, 404, ("breaks off", "model.safetensors")], ids=str)
def test_a_teacher_that_does_not_arrive_says_so_and_counts_as_absent(hub, fault):
    hub.fault = fault
    with pytest.raises(MBayError, match=r"LaBSE \(1,900 MB\).*download failed.*Check the connection"):
        Teacher(LABSE).fetch()
    assert download_needed() == 1900


def test_a_download_that_hangs_is_given_up_and_can_be_tried_again(hub, tiny_transformer, monkeypatch):
    hub.fault, stages = ("hangs", "model.safetensors"), []
    with monkeypatch.context() as patch, pytest.raises(MBayError, match="nothing came for 3 seconds"):
        patch.setattr(teacher_module, "PATIENCE", 3)
        Teacher(LABSE).fetch()
    assert download_needed() == 1900

    hub.fault = None
    vectors = Teacher(LABSE).encode(["red", "blue"], lambda stage, *_: stages.append(stage))
    assert np.allclose(vectors, tiny_transformer[1].encode(["red", "blue"]), atol=1e-3)
    assert stages[0].startswith("Downloading")
    assert download_needed() is None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (403, "refused"),
        (404, "no public model of that name"),
        (("breaks off", "model.safetensors"), "Check the connection"),
        (("breaks off", "modules.json"), "Check the connection"),  # without it, another model would load
    ],
)
def test_a_transformer_that_does_not_arrive_says_why_and_comes_whole_next_time(
    hub, tiny_transformer, fault, cause
):
    hub.fault = fault
    for _ in range(2):
        with pytest.raises(MBayError, match=f"Cannot get {LABSE}.*{cause}"):
            Model.load("st:LaBSE")
    assert download_needed() == 1900  # the teacher shares these files

    hub.fault = None
    found = Model.load("st:LaBSE").infer(["red blue"], "en").mean
    assert np.allclose(found, tiny_transformer[1].encode(["red blue"]), atol=1e-3)
    assert download_needed() is None


def test_the_models_page_shows_a_failed_download_and_keeps_nothing_of_it(hub, home, request):
    app, hub.fault = show("models"), 404
    choose(app, "How", "A sentence-transformer")
    widget(app.selectbox, "Name on huggingface.co, or folder").set_value("LaBSE").run()
    press(app, "Add the model")
    wait_for(list_jobs()[0], ended)
    assert "no public model of that name" in texts(app.run().error) and not list(models_folder().glob("*"))

    hub.fault, jobs = None, request.getfixturevalue("jobs")  # this process has imported the library already
    press(app, "Add the model")
    jobs[0]()
    assert not app.error and [model.summary.dim for model in list_models()[1:]] == [3]
