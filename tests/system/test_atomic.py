import errno
import fcntl
import os

import pytest

from essaymark.system.atomic import replacing


@pytest.fixture
def synced(monkeypatch):
    """The files synced, by an `fsync` that refuses read-only ones as Windows's does."""
    inodes = []

    def fsync(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        inodes.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    return inodes


def test_files_and_folders_are_synced_in_a_way_that_windows_allows(tmp_path, synced):
    with replacing(tmp_path / "file") as draft:
        draft.write_text("one")
    with replacing(tmp_path / "folder") as draft:
        draft.mkdir()
        (draft / "part").write_text("two")
    written = [tmp_path / "file", tmp_path / "folder" / "part"]
    assert [path.read_text() for path in written] == ["one", "two"]
    assert synced == [path.stat().st_ino for path in written]
