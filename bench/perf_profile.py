"""Where a load's time goes, by `perf`: into codecs, and into stretches in which no two threads can run."""

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

SAMPLE_SECONDS = 0.0005
CODEC_SOURCES = re.compile(r"/format/(snappy|parquet/write/(compress|matches))[^/]*$")
CODEC_LIBRARIES = re.compile(r"/lib(zstd|snappy)\b")
EVENT = re.compile(r"\s*(\d+)\s+([\d.]+):\s+(.*)")
SAMPLE = re.compile(r"([0-9a-f]+) \((.*)\)")
MAPPING = re.compile(r"PERF_RECORD_MMAP.*\[(\w+)\(\w+\) @ (\w+).*\]: r-xp (.*)")

Event = tuple[int, float, str]  # the thread, the time, and what perf says of it


@dataclass
class Profile:
    cpu_seconds: float
    codec_seconds: float
    serial_seconds: float  # in which one thread could run
    waiting_seconds: float  # in which none could


def record(command: list[str]) -> list[Event]:
    with tempfile.TemporaryDirectory() as folder:
        data, period = f"{folder}/perf.data", f"--count={SAMPLE_SECONDS * 1e9:.0f}"
        recorder = ["perf", "record", "--event=cpu-clock", period, "--switch-events", "--no-buildid", "--output", data]
        finished = subprocess.run([*recorder, *command], capture_output=True, text=True)
        if finished.returncode:
            raise SystemExit(f"perf failed; --no-profile does without it:\n{finished.stderr}")
        shown = ["--show-switch-events", "--show-mmap-events", "--fields=tid,time,ip,dso"]
        lines = subprocess.check_output(["perf", "script", "--input", data, *shown], text=True).splitlines()
    return [(int(m[1]), float(m[2]), m[3]) for m in map(EVENT.match, lines) if m and float(m[2])]


def codec_samples(events: list[Event], program: Path) -> int:
    """An address in the program counts if a codec's source file has it, or has had it inlined."""
    samples = [(int(m[1], 16), m[2]) for _, _, what in events if (m := SAMPLE.match(what))]
    mappings = (MAPPING.match(what) for _, _, what in events)
    base = next(int(m[1], 16) - int(m[2], 16) for m in mappings if m and m[3] == str(program))
    own = Counter(hex(address - base) for address, file in samples if file == str(program))
    places = subprocess.check_output(["addr2line", "-aie", program], input="\n".join(own), text=True)
    chains = re.split(r"^0x\w+\n", places, flags=re.MULTILINE)[1:]
    in_codec = [any(map(CODEC_SOURCES.search, chain.splitlines())) for chain in chains]
    in_libraries = sum(bool(CODEC_LIBRARIES.search(file)) for _, file in samples)
    return in_libraries + sum(count for count, counts in zip(own.values(), in_codec, strict=True) if counts)


def profile(command: list[str]) -> Profile:
    events = record(command)
    found = Profile(0, codec_samples(events, Path(command[0]).resolve()) * SAMPLE_SECONDS, 0, 0)
    changes: list[tuple[float, int]] = []
    for (thread, start, what), (next_thread, end, _) in pairwise(sorted(events, key=lambda event: event[:2])):
        if thread != next_thread:
            continue
        if "SWITCH OUT" not in what:
            found.cpu_seconds += end - start
        if "SWITCH OUT" not in what or "preempt" in what:  # a preempted thread could have run
            changes += [(start, 1), (end, -1)]
    able = 0
    for (start, change), (end, _) in pairwise(sorted(changes)):
        able += change
        found.serial_seconds += (end - start) * (able == 1)
        found.waiting_seconds += (end - start) * (able == 0)
    return found
