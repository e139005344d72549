"""The commands. An algorithm's command has the name and the options of its function."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import sesqui
from sesqui.cli import generate
from sesqui.cli.convert import convert
from sesqui.cli.declaring import command
from sesqui.cli.graph500 import graph500
from sesqui.cli.options import Input, Job, VertexJob
from sesqui.cli.partition import partition
from sesqui.cli.plan import plan
from sesqui.cli.programs import load_program, named_values
from sesqui.cli.progress import display
from sesqui.cli.running import run
from sesqui.cli.terminal import show_facts

app = typer.Typer(
    help="Graph algorithms on large edge tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.add_typer(generate.app, name="generate")

Root = Annotated[str, Option(metavar="ID", help="The vertex to start from.")]
Parents = Annotated[bool, Option("--parents", help="Add each vertex's predecessor on a shortest path.")]
MinEdges = Annotated[
    int | None, Option(metavar="T", help="The fewest edges that a working rank holds while the graph shrinks.")
]

_TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".arrow")


def _show_version(wanted: bool) -> None:
    if wanted:
        print("sesqui", sesqui.__version__)
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@command(app)
def pagerank(
    job: VertexJob,
    damping: Annotated[float, Option(help="The chance of following an edge rather than jumping.")] = 0.85,
    tol: Annotated[float, Option(help="Stop when no rank moves by more than tol x max(rank, 1/n).")] = 1e-6,
    iterations: Annotated[int | None, Option(metavar="N", help="Run exactly N rounds instead.")] = None,
    personalize: Annotated[
        list[str] | None,
        Option(
            metavar="ID|FILE",
            help=f"Jump to this id (repeatable), or by a table of id, weight ({' '.join(_TABLE_ENDINGS)}).",
        ),
    ] = None,
) -> None:
    """Rank the vertices by PageRank, with weights if you ask for them."""
    teleport = _table_or_ids(personalize) if personalize else None
    run(
        job,
        sesqui.pagerank,
        "Highest ranks",
        damping=damping,
        tol=tol,
        iterations=iterations,
        personalize=teleport,
    )


def _table_or_ids(words: list[str]) -> Path | list[str]:
    """Ids may be names of files too, so only a file with a table's ending is taken for a table."""
    path = Path(words[0])
    return path if len(words) == 1 and path.suffix.lower() in _TABLE_ENDINGS and path.is_file() else words


@command(app)
def components(
    job: Job,
    threshold: Annotated[
        list[str] | None,
        Option(metavar="W", help="Keep the edges that weigh at least W. Repeat it for a column each."),
    ] = None,
    min_edges: MinEdges = None,
) -> None:
    """Label each vertex with the smallest id in its connected component, ignoring direction."""
    thresholds = [_number(word, "--threshold") for word in threshold] if threshold else None
    run(job, sesqui.components, needs_weights=bool(threshold), threshold=thresholds, min_edges=min_edges)


def _number(word: str, option: str) -> float:
    """An integer stays one, so that it keeps all its digits."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    raise sesqui.InputError(f"{option} takes a number, not {word!r}")


@command(app)
def forest(job: Job, min_edges: MinEdges = None) -> None:
    """List the edges of the minimum spanning forest, ignoring direction."""
    run(job, sesqui.forest, needs_weights=True, min_edges=min_edges)


@command(app)
def independent_set(
    job: Job, seed: Annotated[int, Option(help="Another seed gives another set.")] = 0, min_edges: MinEdges = None
) -> None:
    """Choose vertices that share no edge, until no other can be added."""
    run(job, sesqui.independent_set, seed=seed, min_edges=min_edges)


@command(app)
def triangles(job: Job, min_edges: MinEdges = None) -> None:
    """Count the triangles at each vertex, ignoring direction, loops and repeated edges."""
    run(job, sesqui.triangles, "Most triangles", min_edges=min_edges)


@command(app)
def triangle_count(job: Job, min_edges: MinEdges = None) -> None:
    """Count the triangles of the whole graph, which is quicker than by vertex."""
    from sesqui.algorithms.triangles import triangle_total

    run(job, triangle_total, min_edges=min_edges)


@command(app)
def clustering(
    job: Job,
    by_direction: Annotated[
        bool, Option("--by-direction", help="Count each direction between two neighbours, as Graphalytics does.")
    ] = False,
    min_edges: MinEdges = None,
) -> None:
    """Give each vertex the fraction of pairs of its neighbours that are linked."""
    run(job, sesqui.clustering, by_direction=by_direction, min_edges=min_edges)


@command(app)
def bfs(job: VertexJob, root: Root, parents: Parents = False) -> None:
    """Count the hops from a root to each vertex."""
    run(job, sesqui.bfs, "Farthest", root=root, parents=parents)


@command(app)
def sssp(job: VertexJob, root: Root, parents: Parents = False) -> None:
    """Find the weight of the shortest path from a root to each vertex."""
    run(job, sesqui.sssp, "Farthest", needs_weights=True, root=root, parents=parents)


@command(app)
def label_propagation(
    job: VertexJob,
    iterations: Annotated[
        int | None, Option(metavar="N", help="Exactly N rounds in step, as Graphalytics does. Else until it converges.")
    ] = None,
) -> None:
    """Find communities: each vertex takes the label that is most common among its neighbours."""
    run(job, sesqui.label_propagation, iterations=iterations)


@command(app)
def cores(job: VertexJob) -> None:
    """Find each vertex's core number in the simple undirected graph."""
    run(job, sesqui.cores, "Highest cores")


@command(app)
def strong_components(job: Job, min_edges: MinEdges = None) -> None:
    """Label each vertex with the smallest id that it both reaches and is reached from."""
    run(job, sesqui.strong_components, min_edges=min_edges)


@command(app)
def betweenness(
    job: Job,
    samples: Annotated[int | None, Option(metavar="K", help="Estimate it from K sources. Else it is exact.")] = None,
    seed: Annotated[int, Option(help="Another seed gives other sources.")] = 0,
) -> None:
    """Give each vertex its share of the shortest paths, by hops, between the others."""
    run(job, sesqui.betweenness, "Most between", samples=samples, seed=seed)


@command(app)
def leiden(
    job: Job,
    resolution: Annotated[float, Option(help="A higher one gives smaller communities.")] = 1.0,
    seed: Annotated[int, Option(help="Another seed gives other communities.")] = 0,
    iterations: Annotated[int | None, Option(help="Exactly this many passes; by default as many as pay.")] = None,
    min_edges: MinEdges = None,
) -> None:
    """Find connected communities of high modularity, with weights if you ask for them."""
    run(job, sesqui.leiden, resolution=resolution, seed=seed, iterations=iterations, min_edges=min_edges)


@command(app, name="run")
def run_own_program(
    program: Annotated[Path, typer.Argument(metavar="PROGRAM.py", help="A file that defines a sesqui.Program.")],
    job: VertexJob,
    parameter: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Set a parameter; repeatable.")] = None,
    start: Annotated[Path | None, Option(metavar="FILE", help="A table of id and starting values.")] = None,
    root: Annotated[list[str] | None, Option(metavar="ID", help="Make v.is_root true here; repeatable.")] = None,
    seed: Annotated[
        list[str] | None, Option(metavar="ID=TOTAL", help="A first total for a vertex; repeatable.")
    ] = None,
    rounds: Annotated[int | None, Option(metavar="N", help="Stop after N rounds.")] = None,
    debug: Annotated[bool, Option("--debug", help="Run it uncompiled, so that print and a debugger work.")] = False,
) -> None:
    """Run your own vertex program."""
    run(
        job,
        sesqui.run,
        "Largest values",
        program=load_program(program),
        parameters=named_values(parameter, "--parameter"),
        start=start,
        roots=root,
        seeds=named_values(seed, "--seed"),
        rounds=rounds,
        debug=debug,
    )


@command(app)
def info(source: Input) -> None:
    """Show how an input is understood, the size of its graph, and the memory that a run will need."""
    facts = source.open().info()
    display.hide()
    show_facts(facts)


command(app)(convert)
command(app)(partition)
command(app)(plan)
command(app)(graph500)
