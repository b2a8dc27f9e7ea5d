"""A teacher's first use, against a local server that plays the model hub."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from mbay_core import MBayError
from mbay_core.training import teacher as teacher_module
from mbay_core.training.teacher import LABSE, Teacher, download_needed

COMMIT = "1" * 40


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        path, files = self.path.split("?")[0], self.server.files
        if self.server.fault == "refuses":
            return self.send_error(403)
        if "/tree/" in path:
            entries = [{"type": "file", "path": n, "size": len(c), "oid": COMMIT} for n, c in files.items()]
            content = json.dumps(entries).encode()
        elif path.startswith("/api/"):
            listed = [{"rfilename": name} for name in files]
            content = json.dumps({"id": LABSE, "sha": COMMIT, "siblings": listed}).encode()
        else:
            content = files[path.split("/resolve/")[1].split("/", 1)[1]]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            if self.server.fault == "hangs" and content == files["model.safetensors"]:
                self.server.released.wait()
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
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(teacher_module, "require_extra", lambda: None)
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


def test_a_refused_download_says_so(hub):
    hub.fault = "refuses"
    with pytest.raises(MBayError, match=r"LaBSE \(1,900 MB\).*download failed.*Check the connection"):
        Teacher(LABSE).fetch()


def test_a_download_that_hangs_is_given_up_and_can_be_tried_again(hub, tiny_transformer, monkeypatch):
    hub.fault, stages = "hangs", []
    with monkeypatch.context() as patch, pytest.raises(MBayError, match="nothing came for 3 seconds"):
        patch.setattr(teacher_module, "PATIENCE", 3)
        Teacher(LABSE).fetch()
    assert download_needed() == 1900

    hub.fault = None
    vectors = Teacher(LABSE).encode(["red", "blue"], lambda stage, *_: stages.append(stage))
    assert np.allclose(vectors, tiny_transformer[1].encode(["red", "blue"]), atol=1e-3)
    assert stages[0].startswith("Downloading")
    assert download_needed() is None
