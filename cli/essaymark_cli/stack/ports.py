"""Finding ports to listen on, and whether a server is on one."""

import random
import socket

from essaymark.errors import UnavailableError

LOOPBACK = "127.0.0.1"
# Below the ports of outgoing connections, so that none takes a server's while it restarts.
FREE_PORTS = range(15_000, 32_000)


def claim_port(port: int, host: str = LOOPBACK) -> int:
    """The port, checked to be free; for 0, any free one."""
    if port == 0:
        return free_port(host)
    if problem := _binding_problem(host, port):
        raise UnavailableError(
            f"Cannot listen on {host} port {port}: {problem}. "
            "Name another port, or 0 for any free one."
        )
    return port


def free_port(host: str = LOOPBACK, *, prefer: int | None = None) -> int:
    preferred = [prefer] if prefer else []
    for port in [*preferred, *random.SystemRandom().sample(FREE_PORTS, 100)]:
        if not (problem := _binding_problem(host, port)):
            return port
    raise UnavailableError(f"Cannot listen on {host}: {problem}.")


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def reply(host: str, port: int, question: bytes, seconds: float = 1) -> bytes | None:
    """Its start; empty with no server. None if one holds the port in silence, as if frozen."""
    try:
        with socket.create_connection((host, port), timeout=seconds) as connection:
            connection.sendall(question)
            return connection.recv(1024)
    except OSError as error:
        return None if isinstance(error, TimeoutError) else b""


def _binding_problem(host: str, port: int) -> str | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        return error.strerror or str(error)
    return None
