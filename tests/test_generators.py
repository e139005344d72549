import numpy as np
import pytest
from scipy import stats

from sesqui.io import generators
from sesqui.io.generators import grid, kronecker, uniform
from sesqui.io.source import Share
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import use_threads

SEVERAL_BATCHES = [(kronecker, 16), (uniform, 16), (grid, 600)]


def table(source, shares=1):
    """The rows src, dst and, if there is one, weight."""
    batches = [batch for number in range(shares) for batch in source.edges(Share(number, shares))]
    names = ["src", "dst", "weight"] if source.weighted else ["src", "dst"]
    return np.array([np.concatenate([getattr(batch, name) for batch in batches]) for name in names])


@pytest.mark.parametrize(("generate", "size"), SEVERAL_BATCHES)
def test_a_graph_depends_on_its_seed_and_not_on_threads_shares_or_weights(generate, size):
    with use_threads(1):
        expected = table(generate(size, seed=5, weighted=True))
    with use_threads(3):
        for shares in (1, 3, 7):
            assert np.array_equal(table(generate(size, seed=5, weighted=True), shares), expected)
    assert np.array_equal(table(generate(size, seed=5)), expected[:2])
    assert not np.array_equal(table(generate(size, seed=6)), expected[:2])


@pytest.mark.parametrize(("generate", "size"), SEVERAL_BATCHES)
def test_weights_are_even_over_1_to_255(generate, size):
    counts = np.bincount(table(generate(size, weighted=True))[2])
    assert (len(counts), counts[0]) == (256, 0)
    assert stats.chisquare(counts[1:]).pvalue > 1e-4


@pytest.mark.parametrize(("source", "count"), [(kronecker(3), 8), (uniform(19), 2**19), (grid(600), 600**2)])
def test_the_shares_list_every_vertex_once(source, count):
    ids = [part for number in range(3) for part in source.vertices(Share(number, 3))]
    assert np.array_equal(np.concatenate(ids), np.arange(count))


@pytest.mark.parametrize("scale", [1, 2, 3, 4])
def test_kronecker_cells_follow_the_power_of_the_initiator(scale):
    expected = np.ones((1, 1))
    for _ in range(scale):
        expected = np.kron(expected, [[0.57, 0.19], [0.19, 0.05]])
    src, dst = table(kronecker(scale, edge_factor=2**20 >> scale))
    found = np.bincount((src << scale) + dst, minlength=4**scale) / 2**20
    assert np.sort(found) == pytest.approx(np.sort(expected, axis=None), rel=0.02, abs=3e-4)
    assert np.mean(src == dst) == pytest.approx(np.trace(expected), rel=0.01)


@pytest.mark.parametrize("scale", range(1, 12))
def test_the_shuffle_is_a_permutation(scale):
    with np.errstate(over="ignore"):
        shuffled = generators._shuffled(np.arange(2**scale), scale, np.uint64(scale))
    assert np.array_equal(np.sort(shuffled), np.arange(2**scale))


def test_no_bit_of_a_kronecker_id_tells_its_degree():
    degrees = np.bincount(table(kronecker(14)).ravel(), minlength=2**14)
    for bit in range(14):
        assert abs(stats.spearmanr(degrees, np.arange(2**14) >> bit & 1).statistic) < 0.05


def test_uniform_covers_all_pairs_evenly():
    src, dst = table(uniform(5, edge_factor=4000))
    counts = np.bincount(32 * src + dst)
    assert (len(counts), counts.sum()) == (32 * 32, 32 * 4000)
    assert stats.chisquare(counts).pvalue > 1e-4


def test_a_grid_keeps_its_share_of_the_lattice():
    assert table(grid(2, keep=1)).T.tolist() == [[0, 1], [0, 2], [1, 3], [2, 3]]
    assert table(grid(9, keep=0)).size == table(grid(1)).size == 0
    src, dst = table(grid(300))
    assert np.all(abs(src // 300 - dst // 300) + abs(src % 300 - dst % 300) == 1)
    assert len(src) == pytest.approx(0.65 * 2 * 300 * 299, rel=0.01)


@pytest.mark.parametrize(
    ("generate", "arguments", "cause"),
    [
        (kronecker, (0,), "scale"),
        (kronecker, (10**9,), "scale"),
        (uniform, (30, 10**6), "edge factor"),
        (uniform, (4, 0), "edge factor"),
        (uniform, (4, 16, -1), "seed"),
        (grid, (10**7,), "side"),
        (grid, (5, float("nan")), "keep"),
    ],
)
def test_absurd_sizes_are_refused(generate, arguments, cause):
    with pytest.raises(InputError, match=cause):
        generate(*arguments)
