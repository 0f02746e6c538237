import hashlib
import io
import json
import os
import shutil
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import rattler

from essaymark.errors import UnavailableError
from essaymark.system import downloads
from essaymark.system.downloads import Download
from tests.practice import EXAMPLES
from tests.real_stack import User

CONTENT = b"the weights"


def publish(channel):
    """A channel with one package, `tiny`, which holds one file."""
    record = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "depends": []}
    record |= {"subdir": "noarch", "noarch": "generic"}
    listed = {"_path": "share/tiny", "path_type": "hardlink", "size_in_bytes": len(CONTENT)}
    listed["sha256"] = hashlib.sha256(CONTENT).hexdigest()
    members = {
        "info/index.json": json.dumps(record).encode(),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": [listed]}).encode(),
        "share/tiny": CONTENT,
    }
    package = channel / "noarch" / "tiny-1-0.tar.bz2"
    package.parent.mkdir(parents=True)
    with tarfile.open(package, "w:bz2") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    record["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    for subdir, packages in {
        "noarch": {package.name: record},
        rattler.Subdir.current(): {},
    }.items():
        (channel / str(subdir)).mkdir(exist_ok=True)
        (channel / str(subdir) / "repodata.json").write_text(json.dumps({"packages": packages}))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    publish(tmp_path / "mirror")
    monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ESSAYMARK_CONDA_CHANNEL", str(tmp_path / "mirror"))
    return tmp_path / "mirror"


def at_next_start(download):
    downloads._ensure.cache_clear()
    return downloads.ensure(download) / "share" / "tiny"


@pytest.mark.parametrize("is_data", [True, False])
def test_a_damaged_download_is_fetched_again_from_the_mirror(mirror, is_data, capfd):
    tiny = Download("Tiny", "tiny", ("tiny",), is_data)
    file = at_next_start(tiny)
    assert "first use" in capfd.readouterr().err
    at_next_start(tiny)
    assert not capfd.readouterr().err

    for spoil in (file.unlink, partial(file.write_bytes, CONTENT.upper())):
        spoil()
        assert at_next_start(tiny).read_bytes() == CONTENT
        assert "again, since share/tiny" in capfd.readouterr().err

    file.write_bytes(CONTENT.upper())
    os.utime(file, (0, 0))
    assert tiny.damage(thorough=True) == "share/tiny has changed"


def test_a_mirror_may_be_a_url_and_what_it_sends_is_checked(mirror, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=mirror)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("ESSAYMARK_CONDA_CHANNEL", f"http://127.0.0.1:{server.server_port}")
        try:
            assert at_next_start(Download("Tiny", "one", ("tiny",), True)).read_bytes() == CONTENT
            with (mirror / "noarch" / "tiny-1-0.tar.bz2").open("ab") as package:
                package.write(b"\0")
            with pytest.raises(UnavailableError, match="wrong checksum"):
                at_next_start(other := Download("Tiny", "two", ("tiny",), True))
            assert not other.is_installed
        finally:
            server.shutdown()


def test_doctor_finds_a_damaged_language_model_and_score_says_why_it_cannot_mend_it(tmp_path):
    model = downloads.LANGUAGE_MODEL
    copy = shutil.copytree(downloads.ensure(model), tmp_path / "cache" / model.name)
    os.truncate(next(copy.rglob("parser/model")), 100)
    user = User(tmp_path / "home", cache=tmp_path / "cache", conda_channel=tmp_path / "nowhere")
    assert "parser/model has changed" in user.run("doctor", code=4).stdout
    refusal = user.run("score", EXAMPLES, code=4).stderr
    assert "parser/model has changed" in refusal
    assert "ESSAYMARK_CONDA_CHANNEL" in refusal


def test_the_real_downloads_match_their_lists_and_serve_a_second_home(monkeypatch, tmp_path):
    programs = downloads.server_programs()
    monkeypatch.setenv("ESSAYMARK_HOME", str(tmp_path))
    assert downloads.SERVERS.folder / "bin" == programs
    assert downloads.SERVERS.damage(thorough=True) is None


def test_an_interrupted_download_is_not_used(mirror):
    tiny = Download("Tiny", "tiny", ("tiny",), True)
    (tiny.folder / "share").mkdir(parents=True)
    assert at_next_start(tiny).read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(UnavailableError, match="writable ESSAYMARK_CACHE"):
        downloads.server_programs()
