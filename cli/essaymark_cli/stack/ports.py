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


def is_unanswered(host: str, port: int, question: bytes) -> bool:
    """Whether a server holds the port and yet says nothing, as a frozen one does."""
    try:
        with socket.create_connection((host, port), timeout=1) as connection:
            connection.sendall(question)
            connection.recv(1024)
    except OSError as error:
        return isinstance(error, TimeoutError)
    return False


def _binding_problem(host: str, port: int) -> str | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except OSError as error:
        return error.strerror or str(error)
    return None
