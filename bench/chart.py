"""Draws the README's chart from the results that the last runs of run.py and run_wide.py left."""

import argparse
import json
from pathlib import Path
from xml.sax.saxutils import escape

from run import BUILD, HERE, Contender, fastest_peer
from wide_cases import CASES
from wide_results import COMMAND, of_size, read_races
from workloads import WORKLOADS

WIDTH, BARS_LEFT, BARS_WIDTH, ROW, BAR = 720, 250, 350, 20, 13
# One grey and one blue that stand out from white and from near black, since an image cannot see its page's theme.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #737d88 }
.strong { font-weight: 600 }
.end { text-anchor: end }
rect { fill: #2f81f7 }
line { stroke: #737d88 }
"""
HEADLINES = {
    "sales": "Delimited text, by day",
    "orders": "Parquet, 160 partitions",
    "geo": "Parquet, clustered, with points",
}

Bar = tuple[str, Contender, Contender]  # the label, Calve, and the fastest peer


def bars(folder: Path) -> dict[str, list[Bar]]:
    def bar(label: str, calve: Contender | None, peer: Contender | None) -> Bar:
        if not calve or not peer:
            raise SystemExit(f"{label}: no peer has a time; run that case again")
        return label, calve, peer

    headline = json.loads((folder / "headline.json").read_text())
    loads = {name: [Contender(**c) for c in headline[name]] for name in WORKLOADS if name in headline}
    # With a hundred rows, a peer's time is that of starting Python.
    races = [race for race in of_size(read_races(folder), "large") if race.case != "hundred"]
    wide = [bar(CASES[race.case].shape, race.named(COMMAND), race.peer) for race in races]
    return {
        "Headline loads": [bar(HEADLINES[name], all_[0], fastest_peer(all_)) for name, all_ in loads.items()],
        "Other shapes of data": sorted(wide, key=lambda b: b[1].time / b[2].time),
    }


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'.replace(' class=""', "")


def draw(groups: dict[str, list[Bar]]) -> str:
    most = max(peer.time / calve.time for group in groups.values() for _, calve, peer in group)
    unit, y = BARS_WIDTH / most, ROW
    parts = [text(BARS_LEFT, y, "Calve's speed over the fastest peer's", "strong")]
    parts.append(text(WIDTH - 8, y, "That peer", "strong end"))
    for title, group in groups.items():
        parts.append(text(BARS_LEFT - 10, y, title, "strong end"))
        for label, calve, peer in group:
            y += ROW
            speed = peer.time / calve.time
            length = speed * unit
            parts += [
                text(BARS_LEFT - 10, y, label, "end"),
                f'<rect x="{BARS_LEFT}" y="{y - BAR + 2}" width="{length:.1f}" height="{BAR}" rx="2"/>',
                text(BARS_LEFT + length + 6, y, f"{speed:.1f}×", "strong"),
                text(WIDTH - 8, y, peer.name.split()[0], "end"),
            ]
        y += ROW * 3 // 2
    x = BARS_LEFT + unit
    parts += [f'<line x1="{x:.1f}" x2="{x:.1f}" y1="{ROW + 6}" y2="{y - ROW}"/>', text(x - 6, y - 6, "1×: as fast")]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}" role="img">'
    title = "<title>Calve's speed over the fastest peer's, for each load</title>"
    return "\n".join([head, title, f"<style>{STYLE}</style>", *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="that the benchmarks were given")
    parser.add_argument("--output", type=Path, default=HERE.parent / "docs/benchmark.svg", help="the chart")
    options = parser.parse_args()
    if not all((options.folder / name).exists() for name in ("headline.json", "wide.json")):
        parser.error(f"{options.folder} lacks results: run `make bench bench-wide` first")
    options.output.write_text(draw(bars(options.folder)), "utf-8")


if __name__ == "__main__":
    main()
