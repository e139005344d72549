"""Reading a source into plain rows, for the tests of the io layer."""

from hypothesis import HealthCheck, settings

from sesqui.io.opening import open_edges
from sesqui.io.source import Share

quick = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def save(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def rows_of(source, shares=1):
    batches = [batch for number in range(shares) for batch in source.edges(Share(number, shares))]
    columns = [[batch.src, batch.dst] + [batch.weight] * source.weighted for batch in batches]
    return [row for group in columns for row in zip(*(column.to_pylist() for column in group), strict=True)]


def read(path, shares=1, **options):
    return rows_of(open_edges(path, **options), shares)


def as_text(rows):
    return [tuple(map(str, row)) for row in rows]


def vertices_of(source, shares=1):
    batches = [batch for number in range(shares) for batch in source.vertices(Share(number, shares))]
    return [vertex for batch in batches for vertex in batch.to_pylist()]
