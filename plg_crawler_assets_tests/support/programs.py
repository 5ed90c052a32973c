"""Real programs that a crawl meets, each on loopback: nginx, tinyproxy and OpenSearch."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx

from plg_crawler_assets_tests.support.servers import (
    IS_ROOT,
    find_program,
    free_port,
    missing,
    wait_until,
)

MANUALS = {
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
}
OPENSEARCH_HOME = Path("~/.cache/plg-crawler-assets/opensearch").expanduser()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wget_command(url: str, folder: object) -> list[object]:
    """It follows the links that we do, and never leaves the host unless told to span hosts."""
    wget = find_program("wget") or missing("wget", "apt-get install wget")
    options = ["--no-config", "--no-proxy", "--no-hsts", "--quiet", "--follow-tags=a,area"]
    return [wget, *options, "-r", "--level=inf", "-nH", f"--directory-prefix={folder}", url]


class Program:
    starts_at_once = True

    def __enter__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="plg-program-"))
        self.process, self.options = None, {}
        try:
            self.command = self.prepare()
            if self.starts_at_once:
                self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        if self.process:
            return
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, cwd=self.folder, **self.options
            )
        wait_until(self._answers, seconds=240, what=type(self).__name__)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def log(self):
        return (self.folder / "log").read_text()

    def is_ready(self):
        return listens(self.port)

    def _answers(self):
        assert self.process.poll() is None, self.log()[-3000:]
        return self.is_ready()


class Manual(Program):
    """One of Debian's documentation packages, served by nginx."""

    def __init__(self, package: str) -> None:
        self.package = package

    def prepare(self):
        nginx = find_program("nginx", "/usr/sbin") or missing(
            "nginx", "apt-get install nginx-light"
        )
        if not (MANUALS[self.package] / "index.html").exists():
            missing(self.package, f"apt-get install {self.package}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; error_log stderr crit;
            events {{}}
            http {{
                {" ".join(f"{kind}_temp_path .;" for kind in kinds)}
                types {{ text/html html; }}
                default_type application/octet-stream;
                log_format paths $request_uri;
                access_log requests paths;
                server {{ listen 127.0.0.1:{self.port}; root {MANUALS[self.package]}; }}
            }}""")
        return [nginx, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def requests(self):
        return (self.folder / "requests").read_text().split()


class Tinyproxy(Program):
    def __init__(self, password=None):
        self.password = password

    def prepare(self):
        program = find_program("tinyproxy") or missing("tinyproxy", "apt-get install tinyproxy")
        lines = [f"Port {self.port}", "Listen 127.0.0.1", "Timeout 60", "LogLevel Critical"]
        lines.append(f'ViaProxyName "proxy{self.port}"')
        if self.password:
            lines.append(f"BasicAuth crawler {self.password}")
            self.url = self.url.replace("//", f"//crawler:{self.password}@")
        (self.folder / "conf").write_text("\n".join(lines) + "\n")
        return [program, "-d", "-c", "conf"]


class OpenSearch(Program):
    # A start takes 15 s, which a test that needs it down at first can save.
    starts_at_once = False

    def prepare(self):
        program = find_program("opensearch") or find_program("opensearch", OPENSEARCH_HOME / "bin")
        if not program:
            how = f"micromamba create -y -p {OPENSEARCH_HOME} -c conda-forge opensearch"
            missing("OpenSearch", how)
        home, java = Path(program).resolve().parents[1], Path(program).parents[1] / "lib" / "jvm"
        # A copy, since it writes in its home, refuses to be root, and can't read root's files.
        for part in ("agent", "bin", "lib", "modules/transport-netty4"):
            _clone(home / part, self.folder / part)
        shutil.copytree(home / "config", self.folder / "config")
        for part in ("logs", "plugins", "tmp"):
            (self.folder / part).mkdir()
        heap = "-Xms256m -Xmx256m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch"
        environment = {"OPENSEARCH_JAVA_OPTS": heap, "OPENSEARCH_TMPDIR": f"{self.folder}/tmp"}
        if java.exists():
            environment["OPENSEARCH_JAVA_HOME"] = str(_clone(java, self.folder / "jvm"))
        self.options = {"env": os.environ | environment}
        if IS_ROOT:
            self.options["user"] = "nobody"
            for part in ("", "config", "logs", "tmp"):
                shutil.chown(self.folder / part, "nobody")
        settings = {
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        return [self.folder / "bin/opensearch", *(f"-E{k}={v}" for k, v in settings.items())]

    def is_ready(self):
        health = f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=1s"
        return listens(self.port) and httpx.get(health, trust_env=False, timeout=60).is_success


def _clone(source, target):
    def link_or_copy(file, copy):
        try:
            os.link(os.path.realpath(file), copy)
        except OSError:
            shutil.copy2(file, copy)

    return shutil.copytree(source, target, copy_function=link_or_copy)
