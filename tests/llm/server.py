"""A stand-in for a language model's server, on this machine."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ENGLISH = {"Paket": "a lost parcel", "Rechnung": "a bill with 19 percent tax", "Passwort": "a bad password"}


def sensible(prompt):
    """Answer with the prompt's own words."""
    if prompt.startswith("Translate"):
        return next((f"So to say, {own}" for word, own in _ENGLISH.items() if word in prompt), "Pardon?")
    words = re.search("Its words: (.*)", prompt)[1].split(", ")
    if "heading" in prompt:
        return f'<think>Hm.</think>\n**Heading:** "All about {words[0]}."'
    return f"Guests write of {words[0]}. They mention {words[1]} and {words[2]}. A third sentence."


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        answer = self.server.answer(body["messages"][0]["content"])
        if isinstance(answer, str):
            answer = 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": answer}}]})
        self.send_response(answer[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(answer[1].encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """Its `answer` takes a prompt, and gives a text or a status with a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests = sensible, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
