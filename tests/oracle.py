"""Least squares as the textbook has it, in exact fractions. It shares no code with lse."""

from fractions import Fraction
from math import isqrt


def dot(one, other, weights):
    return sum(a * b * w for a, b, w in zip(one, other, weights))


def root(value):
    return isqrt(value.numerator * 4**2000 // value.denominator) / 2**2000


class LeastSquares:
    """Sweeps the normal equations in column order, and skips a column when nothing is left of it."""

    def __init__(self, columns, y, weights=None):
        weights = weights or [1] * len(y)
        both = [*columns, y]
        matrix = [[Fraction(dot(one, other, weights)) for other in both] for one in both]
        self.kept = []
        for k in range(len(columns)):
            if pivot := matrix[k][k]:
                self.kept.append(k)
                matrix[k] = [value / pivot for value in matrix[k]]
                matrix[k][k] = 1 / pivot
                for row in matrix:
                    if row is not matrix[k]:
                        factor, row[k] = row[k], 0
                        row[:] = [value - factor * lead for value, lead in zip(row, matrix[k])]
        self.estimates = {k: matrix[k][-1] for k in self.kept}
        self.rss, self.df = matrix[-1][-1], len(y) - len(self.kept)
        self.errors = {k: root(matrix[k][k] * self.rss / self.df) for k in self.kept} if self.df else {}
        rows = list(zip(*columns))
        self.residuals = [value - sum(row[k] * self.estimates[k] for k in self.kept) for value, row in zip(y, rows)]
        self._inverse, self._rows, self._weights = matrix, rows, weights

    def leverage(self, at):
        row = self._rows[at]
        return self._weights[at] * sum(row[i] * self._inverse[i][j] * row[j] for i in self.kept for j in self.kept)


def quartiles(values):
    ordered = sorted(values)
    places = [divmod(Fraction(quarter * (len(values) - 1), 4), 1) for quarter in range(5)]
    return [ordered[low] + part * (ordered[min(low + 1, len(values) - 1)] - ordered[low]) for low, part in places]
