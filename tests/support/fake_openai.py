"""OpenAI's chat, files and batches routes, and vLLM's /classify, on loopback.

    with FakeOpenAI(lambda body: text_of(body).upper()) as server:
        load_rewriter("openai:any", base_url=server.url)

The function is given each chat request's body, whether direct or in a batch. It returns a text,
a `completion(...)`, an `error(...)`, or any (status, JSON value or bytes). A direct reply may have
a dictionary of headers as its third part.
"""

import email
import http.server
import itertools
import json
import math
import threading
import time

FINAL = ("completed", "failed", "expired", "cancelled")


def text_of(body):
    return body["messages"][-1]["content"]


def completion(content, finish_reason="stop", usage=None, **message):
    message = {"role": "assistant", "content": content, "refusal": None, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return 200, {"object": "chat.completion", "choices": [choice], "usage": usage}


def error(status, message="It went wrong.", code=None):
    return status, {"error": {"message": message, "type": "error", "param": None, "code": code}}


class TokenBucket:
    """A limit on characters that says exactly when a request will fit.

    It refills only when such a moment has come, so it is as tight on a slow machine as on a fast.
    """

    def __init__(self, size):
        self.size = self._left = size
        self.refusals = 0
        self._due, self._lock = None, threading.Lock()

    def turns_away(self, text):
        with self._lock:
            now = time.monotonic()
            if self._due and now >= self._due:
                self._left, self._due = self.size, None
            if len(text) <= self._left:
                self._left -= len(text)
                return None
            self.refusals += 1
            self._due = self._due or now + 0.005
            headers = {"Retry-After-Ms": f"{1000 * (self._due - now) + 0.1:.1f}"}
            return *error(429, "Rate limit reached.", "rate_limit_exceeded"), headers


def ollama(context, cut_to, fingerprint="fp_ollama", tokens=str.split):
    """It drops the oldest turns, then the start of the rest, and says nothing of it."""

    def reply(body):
        system, *turns = (tokens(turn["content"]) for turn in body["messages"])
        while len(turns) > 1 and len(system) + sum(map(len, turns)) > context:
            del turns[0]
        read = len(system) + sum(map(len, turns))
        wanted = len(turns[-1]) if "Repeat" in body["messages"][0]["content"] else 1
        usage = {
            "prompt_tokens": read if read <= context else cut_to,
            "completion_tokens": min(wanted, body["max_tokens"]),
        }
        status, answer = completion("Done.", usage=usage)
        return status, answer | {"system_fingerprint": fingerprint}

    return reply


class FakeOpenAI:
    """These may be changed at any time:

    `statuses` are what successive polls of a batch see; the last repeats, so one that is not
    final holds the batch open. An expired or cancelled batch answers its first `finished`
    requests. `edit_results` changes a batch's result rows, which come reversed. `faults` maps
    the start of a route, such as "POST /v1/batches", to a function from the route's own
    handler to its reply.
    """

    def __init__(self, reply=lambda body: text_of(body).upper()):
        self.reply = reply
        self.statuses = ["in_progress", "completed"]
        self.finished = 0
        self.rejection = "The file is not valid."
        self.most_enqueued = math.inf  # characters of messages; a batch past it fails
        self.edit_results = lambda rows: rows
        self.faults = {}

        self.bodies = []  # of every chat request, direct or in a batch
        self.calls = []  # (method and path with its query, Authorization header)
        self.peak = 0  # the most direct requests in flight at once
        self.files, self.batches = {}, {}
        self._in_flight, self._polls = 0, {}
        self._ids, self._lock = itertools.count(1), threading.RLock()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.fake = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    @property
    def texts(self):
        return [text_of(body) for body in self.bodies]

    def route(self, method, path, content_type, content):
        parts = (method, *path.partition("?")[0].strip("/").split("/"))
        if parts == ("POST", "v1", "chat", "completions"):
            return self._chat(json.loads(content))
        if parts == ("POST", "classify"):
            return self._chat(json.loads(content))
        with self._lock:
            match parts:
                case ("POST", "v1", "files"):
                    return self._upload(content_type, content)
                case ("GET", "v1", "files", name, "content") if name in self.files:
                    return 200, self.files[name]
                case ("POST", "v1", "batches"):
                    return self._create(json.loads(content))
                case ("GET", "v1", "batches"):
                    return 200, {"data": list(self.batches.values())[::-1], "has_more": False}
                case ("GET", "v1", "batches", name) if name in self.batches:
                    return 200, self._poll(self.batches[name])
        return error(404, "Not found.")

    def _answer(self, body):
        reply = self.reply(body)
        return completion(reply) if isinstance(reply, str) else reply

    def _chat(self, body):
        with self._lock:
            self.bodies.append(body)
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            return self._answer(body)
        finally:
            with self._lock:
                self._in_flight -= 1

    def _store(self, content):
        name = f"file-{next(self._ids)}"
        self.files[name] = content
        return name

    def _upload(self, content_type, content):
        form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + content)
        fields = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in form.get_payload()
        }
        if fields["purpose"] != b"batch":
            return error(400, "The purpose must be batch.")
        return 200, {"id": self._store(fields["file"]), "object": "file"}

    def _rows(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def _create(self, asked):
        rows = self._rows(asked)
        if not (
            asked["completion_window"] == "24h"
            and len({row["custom_id"] for row in rows}) == len(rows)
            and len({row["body"]["model"] for row in rows}) == 1
            and {(row["method"], row["url"]) for row in rows} == {("POST", asked["endpoint"])}
        ):
            return error(400, "The batch is not valid.")
        self.bodies += [row["body"] for row in rows]
        name = f"batch_{next(self._ids)}"
        files = {"output_file_id": None, "error_file_id": None}
        self.batches[name] = {"id": name, "status": "validating", **asked, **files}
        self._polls[name] = 0
        enqueued = [self._rows(b) for b in self.batches.values() if b["status"] not in FINAL]
        if sum(len(text_of(row["body"])) for b in enqueued for row in b) > self.most_enqueued:
            errors = {"data": [{"code": "token_limit_exceeded", "message": self.rejection}]}
            self.batches[name] |= {"status": "failed", "errors": errors}
        return 200, self.batches[name]

    def _poll(self, batch):
        if batch["status"] not in FINAL:
            batch["status"] = self.statuses[min(self._polls[batch["id"]], len(self.statuses) - 1)]
            self._polls[batch["id"]] += 1
            if batch["status"] == "failed":
                batch["errors"] = {"data": [{"message": self.rejection}]}
            elif batch["status"] in FINAL:
                self._finish(batch)
        return batch

    def _finish(self, batch):
        results = []
        for position, row in enumerate(self._rows(batch)):
            result = {"custom_id": row["custom_id"], "response": None, "error": None}
            if batch["status"] == "completed" or position < self.finished:
                status, body = self._answer(row["body"])
                body = body.decode() if isinstance(body, bytes) else body
                result["response"] = {"status_code": status, "body": body}
            else:
                result["error"] = {"code": f"batch_{batch['status']}", "message": "Not run."}
            results.append(result)
        for result in self.edit_results(results[::-1]):
            good = result["response"] and result["response"]["status_code"] == 200
            field = "output_file_id" if good else "error_file_id"
            batch[field] = batch[field] or self._store(b"")
            self.files[batch[field]] += json.dumps(result, ensure_ascii=False).encode() + b"\n"


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        fake, call = self.server.fake, f"{self.command} {self.path}"
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fake.calls.append((call, self.headers["Authorization"]))

        def handle():
            return fake.route(self.command, self.path, self.headers["Content-Type"], content)

        fault = next((f for start, f in fake.faults.items() if call.startswith(start)), None)
        status, reply, *headers = fault(handle) if fault else handle()
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if reply[:1] == b"<" else "application/json")
        self.send_header("Content-Length", str(len(reply)))
        # By default the client's retries need not wait.
        for name, value in (headers[0] if headers else {"Retry-After-Ms": "0.1"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass
