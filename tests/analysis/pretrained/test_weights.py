import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest

from essaymark.analysis.pretrained.weights import (
    Pretrained,
    checked_weights,
    download,
    find_weights,
)
from essaymark.errors import UnavailableError

CONTENT = b"some weights"
TINY = Pretrained("maker/tiny", "a" * 40, 1, {"w.bin": hashlib.sha256(CONTENT).hexdigest()})


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(200 if self.server.content else 404)
        self.send_header("X-Repo-Commit", TINY.revision)
        self.send_header("ETag", f'"{hashlib.sha1(self.server.content).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.paths = CONTENT, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        template = (
            f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        )
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("ESSAYMARK_ENCODERS", raising=False)
        yield server
        server.shutdown()


def test_the_pinned_revision_is_downloaded_once_and_announced(hub, capsys):
    assert find_weights(TINY) is None
    folder = checked_weights(TINY)
    assert (folder / "w.bin").read_bytes() == CONTENT
    assert set(hub.paths) == {f"/maker/tiny/resolve/{TINY.revision}/w.bin"}
    assert "Downloading maker/tiny, 1 MB" in capsys.readouterr().err
    hub.paths.clear()
    assert checked_weights(TINY) == find_weights(TINY) == folder
    assert not hub.paths


def test_a_download_with_the_wrong_hash_is_refused_and_not_kept(hub):
    hub.content = b"other weights"
    with pytest.raises(UnavailableError, match="wrong checksum"):
        checked_weights(TINY)
    assert find_weights(TINY) is None
    hub.content = CONTENT
    assert (checked_weights(TINY) / "w.bin").read_bytes() == CONTENT


def test_a_damaged_download_is_fetched_again(hub):
    (checked_weights(TINY) / "w.bin").write_bytes(CONTENT[:4])
    assert (checked_weights(TINY) / "w.bin").read_bytes() == CONTENT


def test_a_failed_download_gives_the_remedy(hub):
    hub.content = b""
    with pytest.raises(UnavailableError, match=r"maker/tiny.*essaymark encoders.*ENCODERS"):
        checked_weights(TINY)


@pytest.mark.parametrize(
    "place", ["tiny", "maker/tiny", f"models--maker--tiny/snapshots/{TINY.revision}"]
)
def test_a_given_folder_is_used_with_no_request(hub, monkeypatch, tmp_path, place):
    shutil.copytree(download(TINY, tmp_path / "fetched"), tmp_path / "given" / place)
    monkeypatch.setenv("ESSAYMARK_ENCODERS", str(tmp_path / "given"))
    hub.paths.clear()
    assert checked_weights(TINY) == tmp_path / "given" / place
    assert not hub.paths


def test_a_given_folder_that_is_empty_or_wrong_is_refused_with_no_request(
    hub, monkeypatch, tmp_path
):
    monkeypatch.setenv("ESSAYMARK_ENCODERS", str(tmp_path))
    with pytest.raises(UnavailableError, match=r"ESSAYMARK_ENCODERS has no w\.bin"):
        checked_weights(TINY)
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "w.bin").write_bytes(b"another revision")
    with pytest.raises(UnavailableError, match="wrong checksum"):
        checked_weights(TINY)
    assert (tmp_path / "tiny" / "w.bin").exists()
    assert not hub.paths
