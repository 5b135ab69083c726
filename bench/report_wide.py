"""Prints the wide benchmark's figures as Markdown."""

from statistics import median

from run import MB, Contender, machine, mean_ratio, peak, print_table, ratio, speed
from wide_results import CAPPED, COMMAND, PYTHON, SIZES, SQL, Race, Races, of_size

INTERFACES = [COMMAND, SQL, PYTHON]


def seconds(c: Contender | None) -> str:
    if not c:
        return "-"
    return f">{c.time:.1f}" if c.stopped else f"{c.time:.{3 if c.time < 0.1 else 2}f}"


def peer_names(races: list[Race]) -> list[str]:
    return list(dict.fromkeys(c.name for race in races for c in race.entrants if not c.is_calve))


def print_times(races: list[Race]) -> None:
    names = INTERFACES + peer_names(races)
    rows = []
    for race in races:
        calve, peer = race.named(COMMAND), race.peer
        times = [f"**{seconds(c)}**" if c and c is peer else seconds(c) for c in map(race.named, names)]
        ratios = [speed(calve, peer), ratio(calve, peer, peak), ratio(calve, peer, lambda c: c.output_bytes)]
        rows.append([race.case, f"{race.input_bytes / MB:.0f}", *times, *ratios])
    for label, some in [("Geometric mean", races), ("Without hundred", [r for r in races if r.case != "hundred"])]:
        pairs = [(race.named(COMMAND), race.peer) for race in some]
        means = [mean_ratio([(b, a) for a, b in pairs], lambda c: c.time), mean_ratio(pairs, peak)]
        rows.append([label, *[""] * (1 + len(names)), *means, mean_ratio(pairs, lambda c: c.output_bytes)])
    print_table([f"{races[0].size.title()}, seconds", "Input MB", *names, "Speed", "Memory", "Output"], rows)


def print_interfaces(races: Races) -> None:
    rows = [
        [
            name,
            *(mean_ratio([(r.peer, r.named(name)) for r in of_size(races, size)], lambda c: c.time) for size in SIZES),
        ]
        for name in (SQL, PYTHON)
    ]
    print_table(["Geometric mean of the speed through", *map(str.title, SIZES)], rows)


def print_growth(races: Races) -> None:
    rows = []
    for race in of_size(races, "large"):
        tenth = races.get((race.case, "small"))
        small, large = tenth and tenth.named(CAPPED), race.named(CAPPED)
        if small and large:
            peaks = [f"{peak(c) / MB:.0f}" for c in (small, large)]
            growth = ratio(large, small, lambda c: c.time)
            rows.append([race.case, f"{race.rows:,}", seconds(small), seconds(large), growth, *peaks])
    memory = " or ".join(sorted({race.memory for race in races.values()}))
    header = ["Large, rows", "Small, seconds", "Large, seconds", "Growth", "Small, peak MB", "Large, peak MB"]
    print_table([f"With `--memory {memory}`", *header], rows)


def print_starts(races: Races) -> None:
    def share(name: str, size: str) -> str:
        timed = [(r.start_seconds.get(name), r.named(name)) for r in of_size(races, size)]
        shares = [start / c.seconds[0] for start, c in timed if start and c]
        return f"{median(shares):.0%}" if shares else "-"

    rows = []
    for name in [PYTHON, *peer_names(list(races.values()))]:
        if starts := [race.start_seconds[name] for race in races.values() if name in race.start_seconds]:
            label = "Calve" if name == PYTHON else name
            rows.append([label, f"{median(starts):.2f}", *(share(name, size) for size in SIZES)])
    print_table(["Starting Python, importing and exiting", "Seconds", *(f"Share of a {s} case" for s in SIZES)], rows)


def report(races: Races) -> None:
    if not races:
        raise SystemExit("There are no results yet: run a case first")
    seeds = ", ".join(map(str, sorted({race.seed for race in races.values()})))
    runs = min(len(race.entrants[0].seconds) for race in races.values())
    print(f"Seed {seeds}, median of {runs} runs, {machine()}. The results were checked.")
    for size in SIZES:
        if some := of_size(races, size):
            print_times(some)
    print_interfaces(races)
    print_growth(races)
    print_starts(races)
