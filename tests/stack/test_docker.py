"""What can be checked of `docker/` without a Docker engine."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from essaymark_cli.stack.ports import free_port
from tests.practice import EXAMPLES
from tests.real_stack import User, until

DOCKER = Path(__file__).parents[2] / "docker"
PASSWORDS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two", "FLOWER_PASSWORD": "three"}


def compose_config(passwords):
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("needs docker-compose, which conda-forge has")
    command = [compose, "--env-file", os.devnull, "-f", DOCKER / "compose.yaml", "config"]
    return subprocess.run(command, env=passwords, capture_output=True, text=True)


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_built_in_password(missing):
    checked = compose_config({**PASSWORDS, missing: ""})
    assert checked.returncode
    assert missing in checked.stderr


def test_every_lasting_service_has_a_health_check_and_no_public_port():
    services = yaml.safe_load(compose_config(PASSWORDS).stdout)["services"]
    checked = {name for name, service in services.items() if "healthcheck" in service}
    assert checked == {"postgres", "redis", "api", "worker", "flower"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2


def test_the_compose_files_commands_make_a_healthy_service(tmp_path, empty_database_url, redis_url):
    api_port, flower_port = free_port(), free_port()
    config = compose_config(PASSWORDS).stdout
    for in_docker, here in {
        "0.0.0.0": "127.0.0.1",
        "8000": api_port,
        "5555": flower_port,
        "/dev/shm": tmp_path,
        "postgresql://essaymark:one@postgres:5432/essaymark": empty_database_url,
        "redis://:two@redis:6379/0": redis_url,
    }.items():
        config = config.replace(in_docker, str(here))
    services = yaml.safe_load(config)["services"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])

    def inside(name):
        return {**User(tmp_path).environment, "PATH": path, **services[name]["environment"]}

    migrate = [*services["migrate"]["command"], "--admin-key=first"]
    key = subprocess.check_output(migrate, env=inside("migrate"), text=True).strip()
    with ExitStack() as running:
        for name in ("api", "worker", "flower"):
            process = subprocess.Popen(services[name]["command"], env=inside(name), cwd=tmp_path)
            running.enter_context(process)
            running.callback(process.terminate)
        for name in ("api", "worker", "flower"):
            _, *check = services[name]["healthcheck"]["test"]
            until(lambda c=check, n=name: not subprocess.call(c, env=inside(n)), pause=0.5)

        user = User(tmp_path, url=f"http://127.0.0.1:{api_port}", api_key=key)
        assert "11 scored" in user.run("submit", EXAMPLES).stderr
        assert httpx.get(f"http://127.0.0.1:{flower_port}").status_code == 401

        # In a container, a proxy on the host does not come from 127.0.0.1.
        with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.2")) as proxy:
            page = f"http://127.0.0.1:{api_port}/sign-in"
            proxied = proxy.get(page, headers={"X-Forwarded-Proto": "https"})
            assert "Secure" in proxied.headers["Set-Cookie"]
            assert "Secure" not in proxy.get(page).headers["Set-Cookie"]


def test_the_python_that_builds_the_image_runs():
    servers, analyser = re.findall(r'python -c[\s\\]+"(.*)"', (DOCKER / "Dockerfile").read_text())
    subprocess.run([sys.executable, "-c", f"{servers}\n{analyser}"], check=True)


def test_the_images_user_owns_the_folders_that_commands_write_in():
    final = (DOCKER / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    user, cache, home = (
        re.search(rf"{setting}(\S+)", final)[1]
        for setting in ("USER ", "ESSAYMARK_CACHE=", "ESSAYMARK_HOME=")
    )
    assert f"--chown={user}:{user} {cache} {cache}" in final
    assert f"--uid {user} --create-home --home-dir {home}" in final
