import bz2
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import attrs
import pytest

from crossres import Unavailable
from crossres.storage import download
from crossres.weights import ModelFile, derived

CONTENT = b"weights" * 100
PACKED = bz2.compress(CONTENT)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def server(empty_cache, monkeypatch):
    """A maker on loopback, which records what it is asked for."""
    files = {"/w.dat": CONTENT, "/w.dat.bz2": PACKED, "/other": b"other"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            maker.asked.append(self.path)
            trouble = maker.troubles.pop(0) if maker.troubles else None
            content = files.get(self.path, b"")
            status = trouble if isinstance(trouble, int) else 200 if self.path in files else 404
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After", "7" if trouble == 429 else "soon")
            self.end_headers()
            if trouble == "stalls":
                threading.Event().wait(0.6)
            self.wfile.write(content[: 9 if isinstance(trouble, str) else None])

        def log_message(self, *arguments):
            pass

    monkeypatch.delenv("CROSSRES_MODELS")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as maker:
        maker.asked, maker.url = [], f"http://127.0.0.1:{maker.server_port}"
        maker.troubles, maker.pauses = [], []
        monkeypatch.setattr(download, "time", SimpleNamespace(sleep=maker.pauses.append))
        maker.file = ModelFile("w.dat", sha256(CONTENT), f"{maker.url}/w.dat")
        threading.Thread(target=maker.serve_forever, args=(0.01,)).start()
        yield maker
        maker.shutdown()


def test_a_file_is_downloaded_once(server, empty_cache):
    assert server.file.path() == server.file.path() == empty_cache / "models" / "w.dat"
    assert server.file.path().read_bytes() == CONTENT
    assert server.asked == ["/w.dat"]


def test_a_compressed_download_is_unpacked(server):
    file = attrs.evolve(server.file, url=f"{server.url}/w.dat.bz2", bz2_sha256=sha256(PACKED))
    assert file.path().read_bytes() == CONTENT
    with pytest.raises(Unavailable, match="does not unpack"):
        attrs.evolve(file, sha256=sha256(b"other")).path()


def test_a_damaged_cache_is_filled_again(server):
    server.file.path().write_bytes(b"half")
    assert server.file.path().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("route", "why"), [("/other", "wrong hash"), ("/gone", "HTTP 404 Not Found")]
)
def test_a_bad_download_is_refused_without_retrying(server, empty_cache, route, why):
    with pytest.raises(Unavailable, match=f"{why}.*{route}.*CROSSRES_MODELS"):
        attrs.evolve(server.file, url=server.url + route).path()
    assert server.asked == [route]
    assert not list((empty_cache / "models").iterdir())


@pytest.mark.parametrize("trouble", [503, 429, "breaks off", "stalls"])
def test_a_passing_trouble_is_tried_again(server, monkeypatch, trouble):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", (5, 0.3 if trouble == "stalls" else 5))
    server.troubles = [trouble] * 2
    assert server.file.path().read_bytes() == CONTENT
    assert server.pauses == ([0, 7, 7] if trouble == 429 else [0, 1, 4])


@pytest.mark.parametrize(
    ("route", "troubles"), [("/gone", []), ("/other", []), ("/w.dat?first", [503])]
)
def test_the_next_address_is_tried_at_once(server, route, troubles):
    server.troubles = list(troubles)
    file = attrs.evolve(server.file, url=server.url + route, mirrors=(server.file.url,))
    assert file.path().read_bytes() == CONTENT
    assert (server.asked, server.pauses) == ([route, "/w.dat"], [0])


def test_the_error_gives_the_status_of_each_address(server):
    server.troubles = [503, 404, 503, 429]
    with pytest.raises(Unavailable, match=r"w\.dat: HTTP 429 Too Many.*gone: HTTP 404 Not Found"):
        attrs.evolve(server.file, mirrors=(f"{server.url}/gone",)).path()
    assert server.asked == ["/w.dat", "/gone", "/w.dat", "/w.dat"]


def test_a_folder_of_models_stops_downloads(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path))
    with pytest.raises(Unavailable) as missing:
        server.file.path()
    assert str(tmp_path) in str(missing.value)
    assert server.file.url in str(missing.value)
    (tmp_path / "w.dat").write_bytes(b"other")
    with pytest.raises(Unavailable, match="damaged or another version"):
        server.file.path()
    (tmp_path / "w.dat").write_bytes(CONTENT)
    assert server.file.path() == tmp_path / "w.dat"
    assert not server.asked


def test_a_derived_file_is_kept_until_a_source_changes(empty_cache, tmp_path):
    def made(text, *more):
        return derived("name", lambda path: path.write_text(text), code, *more).read_text()

    code = tmp_path / "code.py"
    code.write_text("1")
    assert [made("first"), made("second"), made("third", "avx")] == ["first", "first", "third"]
    code.write_text("2")
    assert made("fourth") == "fourth"


def test_derived_files_stay_together_when_two_processes_make_them(empty_cache):
    def writer(text, meanwhile=lambda: None):
        def write(path):
            for file in (path, path.with_name("beside")):
                file.write_text(text)
            meanwhile()

        return write

    path = derived("name", writer("slow", lambda: derived("name", writer("quick"))))
    assert path.read_text() == path.with_name("beside").read_text() == "quick"
    path.unlink()
    path = derived("name", writer("again"))
    assert path.read_text() == path.with_name("beside").read_text() == "again"
