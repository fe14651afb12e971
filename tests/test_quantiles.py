import numpy as np

from reportgen.quantiles import inverted_cdf


def test_a_whole_weight_counts_as_that_many_rows():
    random, levels = np.random.default_rng(0), [0, 0.013, 0.25, 0.5, 0.977, 1]
    for _ in range(50):
        values, counts = random.normal(size=30).round(1), random.integers(4, size=30)
        expected = np.quantile(np.repeat(values, counts), levels, method="inverted_cdf")
        np.testing.assert_array_equal(inverted_cdf(values, levels, counts), expected)
