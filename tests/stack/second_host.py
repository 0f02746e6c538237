"""Run in a network namespace of its own: servers and API here, the worker on a second host."""

import subprocess
import sys
from pathlib import Path

import psutil
from redis import Redis as RedisClient

from essaymark_cli.stack.postgres import Postgres
from essaymark_cli.stack.programs import Redis
from tests.practice import EXAMPLES
from tests.real_stack import Stack, User, until

SERVERS, WORKER = "10.77.0.1", "10.77.0.2"

# The first host's files are hidden from the second under an empty file system.
SECOND_HOST = f"""
set -e
mount -t tmpfs tmpfs "$1"
echo apart
read connected
ip address add {WORKER}/24 dev second
ip link set second up
exec "$0" -m essaymark_worker --processes=1
"""


class NetworkedPostgres(Postgres):
    def launch(self, *command, **options):
        if "--listen_addresses=127.0.0.1" in command:
            with (self.folder / "pg_hba.conf").open("a") as rules:
                rules.write(f"host all all {WORKER}/32 scram-sha-256\n")
            command = (*command, f"--listen_addresses=127.0.0.1,{SERVERS}")
        super().launch(*command, **options)


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def main(folder):
    ip("link set lo up")
    ip("link add first type veth peer name second")
    ip(f"address add {SERVERS}/24 dev first")
    ip("link set first up")
    postgres, redis = NetworkedPostgres(folder, "one"), Redis(folder, "two")
    for server in (postgres, redis):
        server.start()
        server.wait_until_ready()
    RedisClient.from_url(redis.url).config_set("bind", f"127.0.0.1 {SERVERS}")
    urls = {"database_url": postgres.url, "redis_url": redis.url}
    remote = {name: url.replace("127.0.0.1", SERVERS) for name, url in urls.items()}

    with (
        Stack(folder / "home", workers=0, **urls) as stack,
        subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", SECOND_HOST, sys.executable, folder],
            env=User(folder / "second", **remote).environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as worker,
    ):
        try:
            assert worker.stdout.readline() == b"apart\n"
            ip(f"link set second netns {worker.pid}")
            worker.stdin.write(b"connected\n")
            worker.stdin.flush()
            stack.run("submit", EXAMPLES, "--administration=remote", "--no-wait")
            assert stack.client.wait("remote", timeout=120).counts["scored"] == 11
            (child,) = until(psutil.Process(worker.pid).children)
            sockets = Path(f"/proc/{child.pid}/net/tcp").read_text().splitlines()[1:]
            ports = {int(line.split()[2].partition(":")[2], 16) for line in sockets}
            assert ports == {postgres.port, redis.port}
            assert not (folder / "second").exists()
        finally:
            worker.terminate()
    for server in (postgres, redis):
        server.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
