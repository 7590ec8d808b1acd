"""The life cycles a second as bars, drawn by gnuplot."""

import subprocess
from pathlib import Path
from statistics import median

from .deployment import BenchError
from .measure import BATCHED, PLAIN, Run

OURS, SYNCED, OTHERS = "0x2563eb", "0x64748b", "0xcbd5e1"
STYLE = """
set terminal svg size 1000,{height} font "sans-serif,13" background "white" noenhanced
set multiplot layout {rows},2 title "Thousands of life cycles a second. Pale bars promise no sync."
unset key
set border 2 linecolor "#94a3b8"
unset xtics
set ytics nomirror scale 0 textcolor "black"
set style fill solid noborder
set lmargin 29
"""
PANEL = """
$bars << END
{bars}
END
set title "{title}"
set xrange [0:{most}]
set yrange [{count} - 0.4:-0.6]
plot $bars using 2:0:(0):2:($0-0.35):($0+0.35):5:ytic(1) with boxxyerror linecolor rgb variable, \\
  $bars using 2:0:3:4 with xerrorbars pointtype -1 linecolor "black", \\
  $bars using 4:0:(sprintf("%.1f", $2)) with labels left offset 0.7,0
"""


def draw(runs: list[Run], unsynced: set[str], path: Path) -> None:
    sizes = sorted({run.nodes for run in runs})
    script = STYLE.format(height=40 + 260 * len(sizes), rows=len(sizes))
    for nodes in sizes:
        for workload in (PLAIN, BATCHED):
            rates: dict[str, list[float]] = {}
            for run in runs:
                if (run.nodes, run.workload) == (nodes, workload.name):
                    rates.setdefault(run.system, []).append(run.jobs_per_s / 1000)
            script += PANEL.format(
                bars="\n".join(_bar(name, rates[name], unsynced) for name in rates),
                title=f"{workload.name}, {nodes} node{'s' * (nodes > 1)}",
                most=1.35 * max(max(each) for each in rates.values()), count=len(rates))
    drawn = subprocess.run(["gnuplot"], input=script, capture_output=True, text=True)
    if drawn.returncode != 0:
        raise BenchError(f"gnuplot failed: {drawn.stderr}")
    path.write_text(drawn.stdout)


def _bar(name: str, rates: list[float], unsynced: set[str]) -> str:
    colour = OURS if name.startswith("Muster") else OTHERS if name in unsynced else SYNCED
    return f'"{name}" {median(rates)} {min(rates)} {max(rates)} {int(colour, 16)}'
