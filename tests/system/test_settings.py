import pytest

from essaymark.errors import InputError
from essaymark.system.settings import Settings, read_settings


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
