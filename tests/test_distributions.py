import numpy as np
import pytest
from conftest import close
from scipy import integrate, stats

from lse_cli.distributions.simultaneous import LargestT


@pytest.mark.parametrize("df", [1, 2.5, 30, 1e7])
def test_one_comparison_is_students_t_far_into_the_tail(df):
    statistics = np.array([0, 0.01, 1, 3, 8, 25, 36])
    for largest in (LargestT.of_all_pairs(2), LargestT.against_control(np.array([0.9]))):
        assert largest.tails(statistics, df) == close(2 * stats.t.sf(statistics, df), 7)


@pytest.mark.parametrize(("groups", "df"), [(3, 1), (10, 2), (100, 5), (400, 3), (400, 2000)])
def test_the_studentized_range_agrees_with_scipy_where_that_is_accurate(groups, df):
    ranges = np.array([1, 4, 6, 8])
    assert LargestT.of_all_pairs(groups).tails(ranges / 2**0.5, df) == close(
        stats.studentized_range.sf(ranges, groups, df), 6
    )


def test_the_far_tail_of_the_range_meets_bonferronis_bound():
    assert LargestT.of_all_pairs(5).tails(np.array([25.0]), 1e6) == close(10 * 2 * stats.t.sf([25], 1e6), 7)


def test_dunnett_agrees_with_direct_integration():
    loadings, statistic, df = np.array([0.3, 0.7, 0.95]), 2.4, 9
    rests = np.sqrt(1 - loadings**2)
    shared, weights = np.polynomial.hermite_e.hermegauss(200)

    def inside(scale):
        centres = loadings * shared[:, None]
        each = stats.norm.cdf((statistic * scale - centres) / rests) - stats.norm.cdf(
            (-statistic * scale - centres) / rests
        )
        return each.prod(axis=1) @ weights / weights.sum() * stats.chi.pdf(scale * df**0.5, df) * df**0.5

    assert LargestT.against_control(loadings).tails(np.array([statistic]), df) == close(
        [1 - integrate.quad(inside, 0, 5)[0]], 7
    )


def test_critical_values_invert_the_tail_for_any_number_of_degrees_of_freedom():
    largest, df = LargestT.of_all_pairs(20), np.geomspace(1, 1e5, 80)
    assert largest.tails(largest.critical(0.05, df), df) == close(np.full(80, 0.05), 7)
