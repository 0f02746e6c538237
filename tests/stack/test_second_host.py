import shutil
import subprocess
import sys

import pytest

from essaymark.system import downloads


def test_a_worker_on_a_second_host_shares_only_postgres_and_redis(tmp_path, pytestconfig):
    isolated = ["unshare", "--net", "--mount"]
    if not all(map(shutil.which, ["ip", "unshare"])) or subprocess.call([*isolated, "true"]):
        pytest.skip("needs root, with `ip` and `unshare`, to make network namespaces")
    # The namespaces have no way out.
    downloads.language_model()
    downloads.server_programs()
    script = [sys.executable, "-m", "tests.stack.second_host", tmp_path]
    assert subprocess.call([*isolated, *script], cwd=pytestconfig.rootpath) == 0
