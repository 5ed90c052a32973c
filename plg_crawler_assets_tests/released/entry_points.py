"""The product as its users reach it, so that the same code can drive any release."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
from importlib import metadata
from unittest import mock

import httpx

from plg_crawler_assets_tests.support.servers import free_port, wait_until

(SCRIPT,) = metadata.entry_points(group="console_scripts", name="plg-crawler")
TOKEN = "s3cret"


def run(settings, *arguments, exit_code=0):
    """Run `plg-crawler` in this process, which saves a second a call, and return its output."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.ExitStack() as stack:
        for each in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, each, signal.getsignal(each))
        stack.enter_context(mock.patch.dict(os.environ, settings))
        stack.enter_context(mock.patch.object(sys, "argv", [SCRIPT.name, *arguments]))
        stack.enter_context(contextlib.redirect_stdout(out))
        stack.enter_context(contextlib.redirect_stderr(err))
        try:
            code = SCRIPT.load()()
        except SystemExit as ended:
            code = ended.code
    printed = out.buffer.getvalue().decode()
    assert (code or 0) == exit_code, (arguments, printed, err.buffer.getvalue().decode())
    return printed


def run_json(settings, *arguments):
    return json.loads(run(settings, *arguments, "--json"))


@contextlib.contextmanager
def serving(settings, sources):
    """Run `plg-crawler serve` and yield a client. It ends by a kill, as in a power cut."""
    port = free_port()
    program = f"from {SCRIPT.module} import {SCRIPT.attr} as main; main()"
    command = [sys.executable, "-c", program, "serve", f"--sources={sources}", f"--port={port}"]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    url = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen(command, env={**os.environ, **settings, "PLG_API_TOKEN": TOKEN}) as server,
        httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api,
    ):

        def answers():
            assert server.poll() is None, "the crawler did not start"
            with contextlib.suppress(httpx.TransportError):
                return api.get("/health").is_success

        try:
            wait_until(answers, what="the crawler")
            yield api
        finally:
            server.kill()
