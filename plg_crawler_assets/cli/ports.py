"""Ports on 127.0.0.1, where everything that `up` and `demo` start listens."""

import errno
import http.client
import os
import socket

from plg_crawler_assets.domain.errors import SyncError

HOST = "127.0.0.1"


def free_port(wanted: int = 0) -> int:
    """`wanted` if it is free; for 0, any that is."""
    try:
        with socket.create_server((HOST, wanted)) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        why = "is in use" if in_use else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise SyncError(f"Port {wanted} {why}; choose another with --port.") from None


def listens(port: int) -> bool:
    with socket.socket() as trial:
        trial.settimeout(1)
        return trial.connect_ex((HOST, port)) == 0


def answers(port: int, path: str) -> bool:
    connection = http.client.HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
