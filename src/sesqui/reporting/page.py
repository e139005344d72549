"""The page. It has no script and loads nothing, and all text reaches it through `_text`."""

import json
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from typing import Any

from sesqui.graph.footprint import in_units
from sesqui.reporting import charts, rank_charts
from sesqui.reporting.drawing import Chart, as_svg, our_style
from sesqui.reporting.findings import duration, findings
from sesqui.reporting.record import Record
from sesqui.runtime.wording import figure, printable

_CHARTS = (
    charts.time_by_phase,
    charts.degrees,
    charts.frontier,
    charts.directions_by_class,
    charts.shrinking,
    rank_charts.load,
    rank_charts.traffic,
    charts.group_sizes,
    charts.part_sizes,
)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_LONGEST_LIST = 16
_SETTINGS = ("grid", "placement", "routing", "mode", "device", "device_name", "verified")
_FIGURES = ("converged", "directions", "replication", "edge_imbalance", "kernels_compiled")


def page_of(record: Record) -> str:
    stats = record.stats
    with our_style():
        drawn = [_chart(chart) for draw in _CHARTS if (chart := draw(record)) is not None]
    of_run = {name: stats[name] for name in _SETTINGS + _FIGURES if name in stats}
    of_graph = {name: stats[name] for name in ("directed", "weighted")}
    advice = "".join(f"<li><b>{_text(fact)}</b> {_text(more)}</li>" for fact, more in findings(record))
    name = _text(stats["algorithm"].replace("_", "-"))
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sesqui: {name} on {_text(record.source)}</title>
<style>{files("sesqui.reporting").joinpath("page.css").read_text("utf-8")}</style></head>
<body><header><p>Sesqui run report</p><h1>{name} <span>on {_text(record.source)}</span></h1></header>
{_headline(stats)}
{_section("Where the time went", f"<ul>{advice}</ul>")}
<main>
{"".join(drawn)}
{_top(record)}
{_section("The answer", _facts(record.summary)) if record.summary else ""}
{_section("The input", _facts(record.understood | of_graph))}
{_section("The run", _facts(of_run))}
</main>
<details><summary>All stats</summary><pre>{escape(json.dumps(stats, indent=2))}</pre></details>
</body></html>
"""


def _text(text: object) -> str:
    return escape(printable(str(text)))


def _section(title: str, content: str) -> str:
    return f"<section><h2>{_text(title)}</h2>{content}</section>\n"


def _chart(chart: Chart) -> str:
    drawing = f'<div role="img" aria-label="{_text(chart.title)}">{as_svg(chart.figure)}</div>'
    return _section(chart.title, f"{drawing}<p>{_text(chart.caption)}</p>")


def _headline(stats: Mapping[str, Any]) -> str:
    tiles = {
        "all phases": duration(sum(stats["seconds"].values())),
        **{name: figure(stats[name]) for name in ("vertices", "edges", "rounds") if name in stats},
        "ranks \N{MULTIPLICATION SIGN} threads": f"{stats['ranks']} \N{MULTIPLICATION SIGN} {stats['threads']}",
        "peak of a rank" if stats["ranks"] > 1 else "peak memory": in_units(stats["peak_bytes"]),
    }
    return f"<dl>{''.join(f'<div><dt>{name}</dt><dd>{_text(value)}</dd></div>' for name, value in tiles.items())}</dl>"


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"


def _fact(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {figure(one)}" for name, one in value.items()) or "none"
    if isinstance(value, list) and len(value) > _LONGEST_LIST:
        return f"{figure(value[:_LONGEST_LIST])} and {len(value) - _LONGEST_LIST:,} more"
    return figure(value)


def _facts(facts: Mapping[str, Any]) -> str:
    rows = (_row("td", (name.replace("_", " "), _fact(value))) for name, value in facts.items())
    return f'<table class="facts">{"".join(rows)}</table>'


def _top(record: Record) -> str:
    if not record.top:
        return ""
    rows = "".join(_row("td", (*ids, figure(value))) for *ids, value in record.top)
    table = f'<table class="top">{_row("th", record.top_columns)}{rows}</table>'
    return _section(f"Top results by {record.top_columns[-1]}", table)
