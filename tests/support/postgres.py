"""This module runs a real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg

from tests.support.server import free_port
from tests.support.waiting import wait_for


def programs():
    """The folder with PostgreSQL's server programs, or None if they are not installed."""
    debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    found = debian or shutil.which("initdb")
    return found and Path(found).resolve().parent


def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Cluster:
    """This is one server, which gives each test a new database.

    Unless it is `durable`, it never waits for the disk, which matters only if the machine crashes.
    """

    def __init__(self, durable=True):
        self._durable = durable
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="offhook-postgres-"))
        self._data = self._folder / "data"
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)

    def __enter__(self):
        self._run("initdb", "-D", self._data, "-U", "offhook", "-A", "trust", "-E", "UTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        if not self._durable:
            options += " -c fsync=off -c autovacuum=off"
        self._run(
            "pg_ctl", "-D", self._data, "-o", options, "-l", self._folder / "log", "-w", "start"
        )

    def stop(self):
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "-D", self._data, "-m", "fast", "-w", "stop")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        server = f"postgresql://offhook:database-password@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    @contextmanager
    def pooled(self, url):
        """Give the URL of this database behind PgBouncer, in transaction mode with two sessions."""
        port, settings = free_port(), self._folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=offhook\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        pooled = url.replace(f":{self.port}/", f":{port}/")
        with subprocess.Popen([pgbouncer(), "--quiet", settings], user=self._user) as process:
            try:
                wait_for(lambda: _answers(pooled))
                yield pooled
            finally:
                process.terminate()

    def cpu_seconds(self):
        main = psutil.Process(int((self._data / "postmaster.pid").read_text().split()[0]))
        return sum(sum(process.cpu_times()[:4]) for process in (main, *main.children()))

    def _run(self, program, *arguments):
        command = [programs() / program, *map(str, arguments)]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)


def _answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True
