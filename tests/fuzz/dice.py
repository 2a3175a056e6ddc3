"""Seeded choices, and the raw values that both kinds of column are made of."""

import numpy as np

_WORDS = ["", "a", "B", "ab", "a\0", "é", "日本", "z" * 8, "z" * 8 + "a", "z" * 17, "y" * 70 + "!"]


class Dice:
    """Every choice in one case."""

    def __init__(self, seed, most_rows, height=None):
        self.random, self.most_rows, self._height = np.random.default_rng(seed), most_rows, height

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def chance(self, share=0.5):
        return bool(self.random.random() < share)

    def pick(self, choices):
        choices = list(choices)
        return choices[self.between(0, len(choices) - 1)]

    def some(self, choices, most=3):
        """From one to `most` different choices."""
        choices = list(choices)
        order = self.random.permutation(len(choices))
        return [choices[at] for at in order[: self.between(1, most)]]

    def options(self, **choices):
        """Keyword arguments, of which most are left at their defaults."""
        return {name: self.pick(each) for name, each in choices.items() if self.chance(0.35)}

    def size(self):
        """A row count: mostly small, and often right beside the size of a warp, tile or task."""
        edge = self.pick([32, 64, 256, 1024, 2048, 3072, 4096, 8192, 32768]) + self.between(-1, 1)
        small = [self.between(0, 3), self.between(3, 12), self.between(3, 60), self.between(9, 400)]
        usual = self.pick([*small, *small[1:], edge, self.between(400, 20_000)])
        return min(self.between(60_000, 300_000) if self.chance(0.015) else usual, self.most_rows)

    def height(self):
        """The row count of a case's main input."""
        return min(self._height or self.size(), self.most_rows)

    def spread(self, pool, size):
        """Rows from a pool: at random, in runs, or nearly all the same."""
        rows = self.random.integers(len(pool), size=size)
        if self.chance(0.15):
            return np.sort(pool[rows])[:: self.pick([1, 1, -1])].copy()
        if self.chance(0.1):
            rows[self.random.random(size) < 0.95] = 0
        return pool[rows]

    def variety(self, size):
        return self.pick([1, 2, 3, 5, 12, 12, 200, size + 1])

    def gaps(self, size):
        return self.random.random(size) < self.pick([0, 0, 0, 0, 0.01, 0.2, 0.2, 0.2, 0.8, 1])

    def integers(self, dtype, size):
        limits, count = np.iinfo(dtype), self.variety(size)
        low = max(limits.min, -min(count, 100) // 3)
        pool = self.random.integers(low, min(limits.max, low + 2 * count), count, dtype, True)
        style = self.pick(["near"] * 5 + ["any", "extremes", "high bits"])
        if style == "any":
            pool = self.random.integers(limits.min, limits.max, count, dtype, True)
        elif style == "extremes":
            pool = np.append(pool, np.array([limits.min, limits.max, limits.max - 1], dtype))
        elif style == "high bits":
            pool <<= limits.bits - 6
        return self.spread(pool, size)

    def floats(self, dtype, size):
        limits, count = np.finfo(dtype), self.variety(size)
        pool = self.random.normal(size=count) * self.pick([1, 100])
        pool = np.round(pool * 4) / 4 + 0.0 if self.chance(0.7) else pool
        ends = [limits.max, limits.min, limits.smallest_subnormal]
        for odd in ([0.0, -0.0], [np.nan], [np.inf, -np.inf], ends):
            pool = np.append(pool, odd if self.chance(0.15) else [])
        return self.spread(pool.astype(dtype), size)

    def flags(self, size):
        return self.random.random(size) < self.pick([0, 0.02, 0.5, 0.5, 0.5, 0.98, 1])

    def words(self, size):
        prefix, count = self.pick(["", "", "", "k", "shared prefix " * 3]), self.variety(size)
        pool = [f"{prefix}{number}" for number in self.random.integers(3 * count, size=count)]
        return self.spread(np.array(pool + self.some(_WORDS, 6), object), size)

    def seconds(self, size):
        """Times around 1970 or 2021, a second to a month apart."""
        count, step = self.variety(size), self.pick([1, 3600, 86_400, 2_500_000])
        pool = self.random.integers(-min(count, 500), min(count, 500) + 1, count) * step
        return self.spread(pool + self.pick([0, 1_616_893_200]), size)
