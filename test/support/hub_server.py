"""A server on 127.0.0.1 for real clients: plain files, and as much of the Hub's API as they use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_made_up"
_REPO = r"(?P<repo>[^/]+/[^/]+)"


@dataclass
class Repository:
    private: bool = True
    files: dict[str, bytes] = field(default_factory=dict)
    tags: dict[str, dict[str, bytes]] = field(default_factory=dict)

    def revisions(self):
        named = {"main": self.files, **self.tags}
        return named | {_commit_id(files): files for files in named.values()}


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.plain, self.large, self.requests = {}, {}, {}, []
        self.down = False
        self.half_sent, self.released = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


def use_hub(hub, monkeypatch, folder):
    """For this process and its children, which then know of no other server and no real token."""
    environment = {"HF_ENDPOINT": hub.url, "HF_HOME": str(folder), "HF_TOKEN": TOKEN}
    switches = ("HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_UPDATE_CHECK")
    environment |= dict.fromkeys(switches, "1") | {"HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # The library reads its variables once.
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    for name in switches[:2]:
        monkeypatch.setattr(constants, name, True)


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def _commit_id(files):
    return hashlib.sha1(repr(sorted((n, hash(c)) for n, c in files.items())).encode()).hexdigest()


def _blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _serve(self):
        self.server.requests.append((self.command, self.path))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        line = f"{self.command.replace('HEAD', 'GET')} {unquote(urlsplit(self.path).path)}"
        if self.server.down:
            return self._send({"error": "Refused"}, 403)
        if line.startswith(("POST", "DELETE")) and TOKEN not in str(self.headers["Authorization"]):
            return self._send({"error": "Invalid token"}, 401)
        for pattern, answer in _ROUTES.items():
            if match := re.fullmatch(pattern, line):
                parts = match.groupdict()
                if "repo" in parts:
                    self.repo_id = parts.pop("repo")
                    self.repo = self.server.repositories.get(self.repo_id)
                    if not self.repo:
                        return self._missing("RepoNotFound")
                if "revision" in parts:
                    self.files = self.repo.revisions().get(parts.pop("revision") or "main")
                    if self.files is None:
                        return self._missing("RevisionNotFound")
                return answer(self, **parts)
        return self._missing("")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve  # noqa: N815

    def _send(self, content, status=200, headers=(), upto=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[:upto])

    def _missing(self, code):
        self._send({"error": "Not found"}, 404, {"X-Error-Code": code})

    def _plain(self, manner, name):
        if (content := self.server.plain.get(name)) is None:
            return self._missing("")
        if manner == "moved":
            return self._send(b"", 302, {"Location": f"/whole/{name}"})
        self._send(content, upto=None if manner == "whole" else len(content) // 2)
        if manner == "stalled":
            self.server.half_sent.set()
            self.server.released.wait()
        return None

    def _create(self):
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        private = asked.get("private") or asked.get("visibility") == "private"
        status = 409 if name in self.server.repositories else 200
        self.server.repositories.setdefault(name, Repository(private))
        self._send({"url": f"{self.server.url}/datasets/{name}"}, status)

    def _describe(self):
        siblings = [{"rfilename": name} for name in self.files]
        about = {"id": self.repo_id, "private": self.repo.private}
        self._send(about | {"sha": _commit_id(self.files), "siblings": siblings})

    def _tree(self):
        self._send(
            [
                {"type": "file", "path": name, "size": len(content), "oid": _blob_id(content)}
                for name, content in self.files.items()
            ]
        )

    def _resolve(self, name):
        if (content := self.files.get(name)) is None:
            return self._missing("EntryNotFound")
        headers = {"X-Repo-Commit": _commit_id(self.files), "ETag": f'"{_blob_id(content)}"'}
        return self._send(content, headers=headers)

    def _preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".mp4") else "regular" for path in paths}
        files = [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]
        self._send({"files": files})

    def _batch(self):
        objects = [
            each | {"actions": {"upload": {"href": f"{self.server.url}/large/{each['oid']}"}}}
            for each in json.loads(self.body)["objects"]
        ]
        self._send({"transfer": "basic", "objects": objects})

    def _store(self, oid):
        self.server.large[oid] = self.body
        self._send({})

    def _commit(self):
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "file":
                self.files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                self.files[value["path"]] = self.server.large[value["oid"]]
            elif key == "deletedFile":
                del self.files[value["path"]]
        oid = _commit_id(self.files)
        url = f"{self.server.url}/datasets/{self.repo_id}/commit/{oid}"
        self._send({"commitOid": oid, "commitUrl": url})

    def _tag(self):
        taken = (tag := json.loads(self.body)["tag"]) in self.repo.tags
        self.repo.tags.setdefault(tag, dict(self.files))
        self._send({}, 409 if taken else 200)

    def _untag(self, tag):
        return self._send({}) if self.repo.tags.pop(tag, 0) else self._missing("RevisionNotFound")


_API, _REVISION = f"/api/datasets/{_REPO}", r"(?P<revision>[^/]+)"
_ROUTES = {
    r"GET /(?P<manner>whole|moved|cut|stalled)/(?P<name>.+)": _Handler._plain,
    r"POST /api/repos/create": _Handler._create,
    r"POST /api/validate-yaml": lambda handler: handler._send({}),
    rf"GET {_API}(?:/revision/{_REVISION})?": _Handler._describe,
    rf"GET {_API}/tree/{_REVISION}": _Handler._tree,
    rf"GET /datasets/{_REPO}/resolve/{_REVISION}/(?P<name>.+)": _Handler._resolve,
    rf"POST {_API}/preupload/{_REVISION}": _Handler._preupload,
    rf"POST /datasets/{_REPO}\.git/info/lfs/objects/batch": _Handler._batch,
    r"PUT /large/(?P<oid>\w+)": _Handler._store,
    rf"POST {_API}/commit/{_REVISION}": _Handler._commit,
    rf"POST {_API}/tag/{_REVISION}": _Handler._tag,
    rf"DELETE {_API}/tag/(?P<tag>[^/]+)": _Handler._untag,
}
