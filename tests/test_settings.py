import pytest

from essaymark import downloads
from essaymark.errors import InputError, UnavailableError
from essaymark.settings import Settings, read_settings


def test_a_bad_value_is_named(monkeypatch):
    monkeypatch.setenv("ESSAYMARK_RETENTION_DAYS", "a month")
    with pytest.raises(InputError, match="ESSAYMARK_RETENTION_DAYS"):
        read_settings()


def test_an_empty_variable_counts_as_unset(monkeypatch):
    monkeypatch.setenv("ESSAYMARK_URL", "")
    assert read_settings().url is None


def test_every_setting_is_in_the_reference(pytestconfig):
    reference = (pytestconfig.rootpath / "docs/reference/settings.md").read_text()
    assert not [name for name in Settings.__struct_encode_fields__ if name not in reference]


def test_a_second_home_needs_no_second_download(monkeypatch, tmp_path):
    programs = downloads.server_programs()
    monkeypatch.setenv("ESSAYMARK_HOME", str(tmp_path))
    assert downloads.find_server_programs() == programs


def test_an_interrupted_download_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path))
    (tmp_path / f"servers-{downloads.POSTGRES_MAJOR}" / "bin").mkdir(parents=True)
    assert downloads.find_server_programs() is None


def test_a_cache_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ESSAYMARK_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(UnavailableError, match="writable ESSAYMARK_CACHE"):
        downloads.server_programs()
