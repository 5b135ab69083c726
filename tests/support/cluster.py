"""A standalone Spark cluster of two workers with one core each. Every port is on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from importlib.resources import files
from pathlib import Path

from support.paths import JARS, ROOT
from support.servers import await_success, free_ports

HOST = "127.0.0.1"
BRIEF_LIFE = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def family(pid):
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in read_if_there(path)]
    return [pid, *(member for child in children for member in family(child))]


def read_if_there(path):
    try:
        return path.read_text().split()
    except OSError:
        return []


def kill(process):
    """As if its machine had gone: the executor and the Python processes die too."""
    for pid in family(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


class Cluster(contextlib.AbstractContextManager):
    """`spark` is a session on it. Executors find the package through $CALVE_LIBRARY, as the caller does."""

    def __init__(self, folder, settings=None, java_options=""):
        self.folder, self.processes, self.workers, self.spark = folder, [], [], None
        (self.port,) = free_ports(1)
        self.url = f"spark://{HOST}:{self.port}"
        os.environ.update(SPARK_LOCAL_IP=HOST, PYSPARK_PYTHON=sys.executable)
        self.settings = {
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "FATAL",
            "spark.sql.warehouse.dir": str(folder),
            "spark.sql.session.timeZone": "UTC",
            "spark.executorEnv.PYTHONPATH": str(ROOT / "python"),
            "spark.executorEnv.CALVE_LIBRARY": os.environ["CALVE_LIBRARY"],
            **{f"spark.{side}.extraClassPath": f"{JARS}/*" for side in ("driver", "executor")},
            **{f"spark.{side}.extraJavaOptions": java_options for side in ("driver", "executor")},
            **(settings or {}),
        }

    def start(self, daemon, *arguments):
        """A master and a worker must have a web page, which the system gives a port."""
        home, name = files("pyspark"), f"{daemon}-{len(self.processes)}"
        line = [f"{home}/bin/spark-class", f"org.apache.spark.deploy.{daemon}", "--host", HOST, "--webui-port", "0"]
        options = f"{BRIEF_LIFE} -Dspark.master.rest.enabled=false"
        env = {"SPARK_HOME": str(home), "SPARK_DAEMON_JAVA_OPTS": options, "SPARK_LOCAL_DIRS": str(self.folder / name)}
        with open(self.folder / f"{name}.log", "w") as log:
            process = subprocess.Popen([*line, *arguments], env=os.environ | env, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def add_worker(self):
        work = self.folder / f"work-{len(self.processes)}"
        self.workers.append(self.start("worker.Worker", "--cores", "1", "--memory", "8g", "--work-dir", work, self.url))

    def await_workers(self):
        tracker, deadline = self.spark.sparkContext._jsc.sc().statusTracker(), time.monotonic() + 180
        while len(tracker.getExecutorInfos()) != 1 + len(self.workers):
            assert time.monotonic() < deadline, f"the executors did not start; see {self.folder}"
            time.sleep(0.1)

    def __enter__(self):
        from pyspark.sql import SparkSession

        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            master = self.start("master.Master", "--port", str(self.port))
            await_success(lambda: socket.create_connection((HOST, self.port)).close(), master)
            self.add_worker()
            self.add_worker()
            self.spark = SparkSession.builder.master(self.url).config(map=self.settings).getOrCreate()
            self.await_workers()
            on_failure.pop_all()
        return self

    def __exit__(self, *failure):
        try:
            if self.spark:
                self.spark.stop()
        finally:
            for process in self.processes:
                if process.poll() is None:
                    kill(process)

    @contextlib.contextmanager
    def losing_a_worker(self):
        """Kills one once a job's second stage has begun, so that finished work is lost as well as running work."""
        tracker, done, killed = self.spark.sparkContext.statusTracker(), threading.Event(), []

        def watch():
            while not done.wait(0.02):
                for job in filter(None, map(tracker.getJobInfo, tracker.getActiveJobsIds())):
                    last = tracker.getStageInfo(max(job.stageIds)) if len(job.stageIds) > 1 else None
                    if last and last.numCompletedTasks:
                        kill(self.workers.pop())
                        killed.extend(job.stageIds)
                        return

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        stages = [tracker.getStageInfo(stage) for stage in killed]
        assert any(stage.currentAttemptId or stage.numFailedTasks for stage in stages), "the kill came too late"
