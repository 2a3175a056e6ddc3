"""Made-up files for the jobs. The largest of each job has `rows` rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_START = pd.Timestamp("2025-01-01")
_DAY = 86_400


class _Draws:
    """Random columns of one length."""

    def __init__(self, rows: int) -> None:
        self.rows, self.random = rows, np.random.default_rng(rows)

    def numbers(self, stop: int) -> np.ndarray:
        """Integers, of which the small ones are the more common."""
        return (self.random.random(self.rows) ** 2 * stop).astype(np.int64)

    def labels(self, prefix: str, stop: int) -> pd.Series:
        return prefix + pd.Series(self.numbers(stop)).astype(str)

    def among(self, *values: str) -> pd.Series:
        return pd.Series(pd.array(values, "str").take(self.numbers(len(values))))

    def times(self, days: int) -> pd.Series:
        seconds = self.random.integers(days * _DAY, size=self.rows)
        return pd.Series(_START + pd.to_timedelta(seconds, unit="s"))

    def with_gaps(self, values: Any, share: float) -> pd.Series:
        return pd.Series(values).mask(self.random.random(self.rows) < share)


def sales(folder: Path, rows: int) -> None:
    """Orders, with tables of products and customers."""
    orders, products, customers = _Draws(rows), _Draws(20_000), _Draws(rows // 10)
    tables = {
        "orders": {
            "ordered": orders.times(365),
            "customer": orders.numbers(customers.rows),
            "sku": orders.labels("SKU-", products.rows),
            "quantity": orders.numbers(9) + 1,
            "discount": orders.with_gaps(orders.numbers(30) / 100, 0.7),
            "status": orders.among("paid", "shipped", "returned", "cancelled"),
        },
        "products": {
            "sku": [f"SKU-{number}" for number in range(products.rows)],
            "category": products.labels("category ", 30),
            "price": products.numbers(40_000) / 100,
        },
        "customers": {
            "customer": np.arange(customers.rows),
            "region": customers.among("north", "south", "east", "west"),
        },
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)


def cleaning(folder: Path, rows: int) -> None:
    """Contacts, with stray spaces, mixed case and repeats."""
    draw = _Draws(rows)
    domains = draw.among("@Example.com", "@mail.com", "@POST.com", "@broken")
    contacts = {
        "Name": draw.among(" ada ", "GRACE ", "alan ", " Édith ") + draw.labels("smith", 5000),
        "Email": draw.with_gaps(draw.labels("User.", rows) + domains, 0.02),
        "Phone": draw.labels("(0", 999) + draw.labels(") 555-", 9999),
        "Age": draw.with_gaps(draw.numbers(70) + 18.5, 0.05).astype(str).fillna("unknown"),
        "Joined": draw.among(*pd.date_range(_START, periods=3000).strftime("%d/%m/%Y")),
    }
    pd.DataFrame(contacts).to_csv(folder / "contacts.csv", index=False)


def sensors(folder: Path, rows: int) -> None:
    """Readings with gaps, and now and then a calibration."""
    draw, seldom = _Draws(rows), _Draws(rows // 100)
    values = draw.with_gaps(draw.random.normal(20, 1, rows), 0.03)
    readings = {"time": draw.times(7), "sensor": draw.labels("s", 500), "value": values}
    pd.DataFrame(readings).to_parquet(folder / "readings.parquet")
    calibrations = {
        "time": np.sort(seldom.times(7)),
        "sensor": seldom.labels("s", 500),
        "offset": seldom.random.normal(0, 0.1, seldom.rows),
    }
    pd.DataFrame(calibrations).to_parquet(folder / "calibrations.parquet")


def cohorts(folder: Path, rows: int) -> None:
    """Half a year of users' events."""
    draw = _Draws(rows)
    events = {
        "user": draw.labels("user-", rows // 15),
        "time": draw.times(180),
        "kind": draw.among("view", "click", "ping", "buy"),
        "seconds": draw.numbers(600),
    }
    pd.DataFrame(events).to_parquet(folder / "events.parquet")


def ratings(folder: Path, rows: int) -> None:
    """Stars that users have given to items."""
    draw = _Draws(rows)
    stars = {
        "user": draw.numbers(rows // 20),
        "item": draw.labels("item", 50_000),
        "rating": 5 - draw.numbers(10) / 2,
    }
    pd.DataFrame(stars).to_csv(folder / "ratings.csv", index=False)
