import stat

from benchmarks.practice import practice_essays
from benchmarks.stack import Stack, User
from essaymark import Client


def test_a_backup_restores_results_and_keys_and_waiting_essays_are_scored(stack, tmp_path):
    stack.client.submit("saved", practice_essays(5))
    stack.client.wait("saved")
    stack.client.submit("unfinished", practice_essays(300))
    stack.run("backup", tmp_path / "essaymark.dump")
    stack.client.delete("unfinished")
    assert stat.S_IMODE((tmp_path / "essaymark.dump").stat().st_mode) == 0o600

    user = User(tmp_path / "restored")
    user.run("restore", tmp_path / "essaymark.dump")
    assert "never overwrites" in user.run("restore", tmp_path / "essaymark.dump", code=1).stderr
    with Stack(user.home) as restored, Client(restored.url, stack.api_key) as client:
        assert list(client.results("saved")) == list(stack.client.results("saved"))
        assert client.wait("unfinished", timeout=120).counts["scored"] == 300


def test_a_file_that_is_no_backup_changes_nothing(tmp_path, empty_database_url):
    (tmp_path / "notes.dump").write_text("not a backup")
    user = User(tmp_path, database_url=empty_database_url)
    assert "valid archive" in user.run("restore", tmp_path / "notes.dump", code=1).stderr
    assert "missing" in user.run("doctor", code=4).stdout
