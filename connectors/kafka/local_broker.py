"""A one-node Apache Kafka on loopback, for trying Moodline and for its tests."""

import base64
import logging
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from platformdirs import user_cache_path

from streamer import MoodlineError

log = logging.getLogger(__name__)
VERSION = "4.4.0"
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>moodline</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
<version>1.7.36</version></dependency>
</dependencies></project>"""
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_JAVA = (
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)
_START_S = 120


def missing_tools() -> str | None:
    """Why a broker cannot be started here, if it cannot."""
    needed = ["java"] if _jars().is_dir() else ["java", "mvn"]
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        return f"a local Kafka needs Java 17 or later and Maven; not found: {', '.join(missing)}"
    return None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class LocalBroker:
    """Keeps its data and its log in `folder`, so it can be stopped and started again."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Sequence[str] = (),
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        controller = f"127.0.0.1:{free_port()}"
        clients = ",".join([f"PLAINTEXT://{self.address}", *listeners])
        self._settings = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "log.dirs": (folder / "data").as_posix(),
            "listeners": f"{clients},CONTROLLER://{controller}",
            "advertised.listeners": f"{clients},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
            + ",".join(f"{name}:{name}" for name in ("PLAINTEXT", "SSL", "SASL_SSL")),
            "controller.quorum.voters": f"1@{controller}",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "2",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "2",
            "group.initial.rebalance.delay.ms": "0",
            "auto.create.topics.enable": "false",
            "log.cleaner.dedupe.buffer.size": str(16 * 2**20),
            **(settings or {}),
        }

    def start(self, *format_arguments: str) -> None:
        """Returns once the broker takes connections."""
        if reason := missing_tools():
            raise MoodlineError(reason)
        if self._listening():
            raise MoodlineError(f"{self.address} is in use. Choose another with --port.")
        _fetch()
        properties, output = self._folder / "server.properties", self._folder / "kafka.log"
        properties.write_text("".join(f"{k}={v}\n" for k, v in self._settings.items()), "utf-8")
        java = [shutil.which("java") or "java", *_JAVA, "-cp", str(_jars() / "*")]
        with output.open("ab") as file:
            if not (self._folder / "data").exists():
                cluster = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode()[:22]
                storage = [
                    "kafka.tools.StorageTool",
                    "format",
                    "-t",
                    cluster,
                    "-c",
                    str(properties),
                ]
                subprocess.run([*java, *storage, *format_arguments], stdout=file, stderr=file)
            self._process = subprocess.Popen(
                [*java, "kafka.Kafka", properties], stdout=file, stderr=file
            )
        deadline = time.monotonic() + _START_S
        while not self._listening():
            if not self.running or time.monotonic() > deadline:
                self.stop()
                raise MoodlineError(
                    f"Kafka did not start: {output.read_text('utf-8', 'replace')[-1500:]}"
                )
            time.sleep(0.2)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(30)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()

    def _listening(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0


def _jars() -> Path:
    return user_cache_path("moodline") / f"kafka-{VERSION}"


def _fetch() -> None:
    if _jars().is_dir():
        return
    log.info("fetching Apache Kafka %s with Maven", VERSION)
    _jars().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_jars().parent) as scratch:
        Path(scratch, "pom.xml").write_text(_POM, "utf-8")
        command = [shutil.which("mvn") or "mvn", "-B", "-q", _COPY, "-DoutputDirectory=jars"]
        maven = subprocess.run(
            command, cwd=scratch, capture_output=True, text=True, errors="replace"
        )
        if maven.returncode:
            raise MoodlineError(
                f"Maven could not fetch Kafka: {(maven.stdout + maven.stderr)[:1000]}"
            )
        if not _jars().is_dir():  # another process may have been quicker
            Path(scratch, "jars").rename(_jars())
