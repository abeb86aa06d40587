"""Downloads, with the real client against a small hub on the loopback interface."""

import hashlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, hf_hub_download, snapshot_download

from mfstudies.pretrained import DownloadError, load_decoder, load_encoder, sources

from .tiny import TinyModel

OLD, NEW = "a" * 40, "b" * 40


def entry(root, path):
    """A file as the hub lists it."""
    data = path.read_bytes()
    name = path.relative_to(root).as_posix()
    return {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        state = self.server.state
        path = self.path.partition("?")[0]
        _, found, rest = path.partition("/owner/tiny/")
        if not found:
            return self.answer(404)
        kind, revision, *file = rest.split("/")
        # A request is for a file, for the commit of a "revision", or for the "tree" of files.
        asked = "/".join(file) if kind == "resolve" else kind
        state.requests.append(asked)
        if state.refusals.get(asked):
            return self.answer(*state.refusals[asked].pop(0))
        commit = state.main if revision == "main" else revision
        if commit not in state.commits:
            return self.answer(404)
        if asked == state.moves_after:
            state.main = NEW

        root = state.commits[commit]
        if kind == "revision":
            info = {"id": "owner/tiny", "sha": commit}
            return self.answer(200, {}, json.dumps(info).encode())
        if kind == "tree":
            tree = [entry(root, path) for path in root.rglob("*") if path.is_file()]
            return self.answer(200, {}, json.dumps(tree).encode())
        headers = {"X-Repo-Commit": commit, "ETag": entry(root, root / asked)["oid"]}
        self.answer(200, headers, (root / asked).read_bytes())

    do_HEAD = do_GET

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def served(tiny, tmp_path, monkeypatch):
    """Serves `tiny` at the commit OLD, and another model at NEW. Waits are noted, not slept."""
    other = TinyModel(tmp_path / "other").save("F16")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    state = server.state = SimpleNamespace(requests=[], refusals={}, waits=[], moves_after=None)
    state.main, state.commits = OLD, {OLD: tiny.folder, NEW: other}
    address, resolve = f"http://127.0.0.1:{server.server_port}", socket.getaddrinfo

    def only_here(host, port, *arguments, **options):
        assert (host, port) == server.server_address, "a test must stay on its own server"
        return resolve(host, port, *arguments, **options)

    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(socket, "getaddrinfo", only_here)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", state.waits.append)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield state
    server.shutdown()
    server.server_close()


@pytest.fixture
def go_offline(monkeypatch):
    return lambda: monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.mark.parametrize(
    ("name", "lookups"), [("owner/tiny", ["revision"]), (f"owner/tiny@{OLD}", [])]
)
def test_downloads_what_it_needs_once_and_quietly(tiny, served, capfd, go_offline, name, lookups):
    (tiny.save(shards=2) / "pytorch_model.bin").write_bytes(b"not read")
    tiny.write("added_tokens.json", {"zebra": 16})
    assert load_encoder(name).revision == OLD
    files = {path.name for path in tiny.folder.iterdir()} - {"pytorch_model.bin"}
    assert set(served.requests) == {*lookups, "tree", *files}

    served.requests.clear()
    assert load_encoder(name).name == "owner/tiny"
    assert served.requests == lookups
    go_offline()
    assert load_encoder(name).revision == OLD
    assert capfd.readouterr() == ("", "")


def test_the_cache_serves_while_the_hub_is_down(tiny, served):
    tiny.save()
    load_encoder("owner/tiny")
    served.refusals["revision"] = [(503,)]
    assert load_encoder("owner/tiny").revision == OLD
    assert not served.refusals["revision"]


def test_a_pinned_commit_is_used_whatever_main_and_the_cache_hold(tiny, served):
    served.main = NEW
    assert load_encoder("owner/tiny").revision == NEW
    expected = load_encoder(tiny.save()).sha256
    assert load_encoder(f"owner/tiny@{OLD}").sha256 == expected
    with pytest.raises(DownloadError, match="@nonsense .*404. Check the spelling"):
        load_encoder("owner/tiny@nonsense")


@pytest.mark.parametrize("moment", ["revision", "tree", "vocab.txt"])
def test_all_files_are_of_one_commit_when_main_moves(tiny, served, moment):
    expected = load_encoder(tiny.save(shards=2)).sha256
    served.moves_after = moment
    encoder = load_encoder("owner/tiny")
    assert (encoder.revision, encoder.sha256) == (OLD, expected)
    assert load_encoder("owner/tiny").revision == NEW


def by_patterns(files):
    snapshot_download("owner/tiny", allow_patterns=files)


def one_by_one(files):
    for file in files:
        hf_hub_download("owner/tiny", file)


@pytest.mark.parametrize("fill", [by_patterns, one_by_one])
def test_a_cache_that_another_tool_filled_in_part_is_never_taken_for_whole(tiny, monkeypatch, fill):
    tiny.write("tokenizer_config.json", {})
    tiny.write("added_tokens.json", {"zebra": 16})
    tiny.save()
    fill(["config.json", "tokenizer_config.json", "vocab.txt", "model.safetensors"])
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(DownloadError, match="not all of it|some may be missing"):
            load_encoder("owner/tiny")
    assert load_encoder("owner/tiny").passages("zebra", 3).tolist() == [[2, 16, 3]]


def test_a_whole_cache_from_another_tool_serves_offline(tiny, go_offline):
    expected = load_encoder(tiny.save()).sha256  # it has no tokenizer_config.json
    snapshot_download("owner/tiny")
    go_offline()
    assert load_encoder("owner/tiny").sha256 == expected


def test_the_folder_that_a_refusal_names_can_be_loaded(tiny, go_offline):
    expected = load_encoder(tiny.save()).sha256
    one_by_one([path.name for path in tiny.folder.iterdir()])
    go_offline()
    with pytest.raises(DownloadError) as refusal:
        load_encoder("owner/tiny")
    _, _, folder = str(refusal.value).partition("give its folder as the model: ")
    assert load_encoder(folder).sha256 == expected


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer_config.json"])
def test_an_incomplete_cache_is_completed(tiny, served, tmp_path, file):
    tiny.write("tokenizer_config.json", {"do_lower_case": False})
    tiny.save()
    load_encoder("owner/tiny")
    (tmp_path / "cache" / "models--owner--tiny" / "snapshots" / OLD / file).unlink()
    assert load_encoder("owner/tiny").passages("The", 3).tolist() == [[2, 1, 3]]


def test_a_model_in_a_subfolder(tiny, go_offline):
    expected = load_encoder(TinyModel(tiny.folder / "0_Transformer").save()).sha256
    online = load_encoder("owner/tiny")
    go_offline()
    for encoder in (online, load_encoder("owner/tiny")):
        assert (encoder.revision, encoder.sha256) == (OLD, expected)


def test_unsupported_weights_are_not_downloaded(tiny, served):
    tiny.save()
    with pytest.raises(ValueError, match="'bert'"):
        load_decoder("owner/tiny")
    assert "model.safetensors" not in served.requests


@pytest.mark.parametrize(
    ("file", "message"),
    [("adapter_config.json", "has an adapter"), ("model.safetensors.index.json", "has both")],
)
def test_files_that_leave_the_model_open_are_refused_before_the_weights(
    tiny, served, file, message
):
    tiny.save()
    tiny.write(file, {})
    with pytest.raises(ValueError, match=message):
        load_encoder("owner/tiny")
    assert set(served.requests) == {"revision", "tree", "config.json"}


@pytest.mark.parametrize("step", ["tree", "config.json", "model.safetensors"])
def test_the_client_waits_out_too_many_requests(tiny, served, step):
    tiny.save()
    served.refusals[step] = [(429, {"Retry-After": 17})] * 2
    assert load_encoder("owner/tiny").revision == OLD
    assert not served.refusals[step]
    assert 17 <= max(served.waits) <= 18  # the client adds a second


@pytest.mark.parametrize(
    ("step", "status", "message"),
    [
        ("revision", 429, "429, too many requests"),
        ("revision", 401, "401. Check the spelling"),
        ("tree", 503, "answered 503"),
        ("model.safetensors", 503, "answered 503"),
    ],
)
def test_a_failed_download_names_its_cause(tiny, served, step, status, message):
    tiny.save()
    served.refusals[step] = [(status,)] * 100
    with pytest.raises(DownloadError, match=f"owner/tiny.* could not be downloaded: .*{message}"):
        load_encoder("owner/tiny")


def test_only_an_optional_model_lets_a_chapter_be_skipped():
    for optional, expected in [([], 0), (["owner/absent"], 1)]:
        reasons = []
        with pytest.raises(DownloadError):
            next(sources.load_each(load_encoder, ["owner/absent"], [], optional, reasons.append))
        assert len(reasons) == expected


def test_offline_mode_is_named(go_offline):
    go_offline()
    with pytest.raises(DownloadError, match="offline mode is on"):
        load_encoder("owner/tiny")
