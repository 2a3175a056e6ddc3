"""The same jobs, rewritten as lazy Polars queries."""

from pathlib import Path

import polars as pl
from polars import col


def sales(folder: Path) -> pl.DataFrame:
    """See `jobs.sales`."""
    revenue = col("quantity") * col("price") * (1 - col("discount").fill_null(0))
    keys = ["month", "region", "category", "size"]
    report = (
        pl.scan_csv(folder / "orders.csv", try_parse_dates=True)
        .filter(col("status").is_in(["paid", "shipped"]))
        .join(pl.scan_csv(folder / "products.csv"), on="sku", how="left")
        .join(pl.scan_csv(folder / "customers.csv"), on="customer", how="left")
        .with_columns(
            revenue=revenue,
            month=col("ordered").dt.strftime("%Y-%m"),
            size=pl.when(revenue > 500).then(pl.lit("large")).otherwise(pl.lit("small")),
        )
        .group_by(keys)
        .agg(
            col("revenue").sum(), buyers=col("customer").n_unique(), typical=col("revenue").median()
        )
        .sort(keys)
        .collect()
    )
    by_region = report.pivot("region", index="month", values="revenue", aggregate_function="sum")
    by_region.write_csv(folder / "polars_by_region.csv")
    report.write_csv(folder / "polars_sales.csv")
    return report


def cleaning(folder: Path) -> pl.DataFrame:
    """See `jobs.cleaning`."""
    age, email = col("age").cast(pl.Float64, strict=False), col("email").str.to_lowercase()
    elder = pl.when(col("age") > 60).then(pl.lit("old")).otherwise(pl.lit("middle"))
    out = (
        pl.scan_csv(folder / "contacts.csv", infer_schema=False)
        .rename(str.lower)
        .with_columns(
            col("name").str.strip_chars().str.to_titlecase(),
            email,
            col("phone").str.replace_all(r"\D", ""),
            age.fill_null(age.median()),
            col("joined").str.to_date("%d/%m/%Y"),
            domain=email.str.split("@").list.get(1),
        )
        .with_columns(group=pl.when(col("age") < 30).then(pl.lit("young")).otherwise(elder))
        .filter(col("email").str.contains(r"^[\w.]+@\w+\.com$"))
        .sort("email", "joined", maintain_order=True)
        .unique("email", keep="last", maintain_order=True)
        .collect()
    )
    out.write_csv(folder / "polars_contacts.csv")
    return out


def sensors(folder: Path) -> pl.DataFrame:
    """See `jobs.sensors`."""
    calibrations, value = pl.scan_parquet(folder / "calibrations.parquet"), col("value")
    out = (
        pl.scan_parquet(folder / "readings.parquet")
        .sort("time", maintain_order=True)
        .join_asof(calibrations, on="time", by="sensor", check_sortedness=False)
        .with_columns(value.forward_fill().over("sensor") + col("offset").fill_null(0))
        .with_columns(spike=(value - value.rolling_median(20).over("sensor")).abs() > 2)
        .group_by("sensor", hour=col("time").dt.truncate("1h"))
        .agg(mean=value.mean(), peak=value.max(), spikes=col("spike").sum())
        .sort("sensor", "hour")
        .collect()
    )
    out.write_parquet(folder / "polars_sensors.parquet", compression="snappy")
    return out


def cohorts(folder: Path) -> pl.DataFrame:
    """See `jobs.cohorts`."""
    out = (
        pl.scan_parquet(folder / "events.parquet")
        .filter(col("kind") != "ping", col("seconds") > 0)
        .select("user", day=col("time").dt.truncate("1d"))
        .unique()
        .with_columns(first=col("day").min().over("user"))
        .group_by("first", week=(col("day") - col("first")).dt.total_days() // 7)
        .agg(users=col("user").n_unique())
        .sort("first", "week")
        .collect()
    )
    out.pivot("week", index="first", values="users").write_csv(folder / "polars_cohorts.csv")
    return out


def ratings(folder: Path) -> pl.DataFrame:
    """See `jobs.ratings`."""
    out = (
        pl.scan_csv(folder / "ratings.csv")
        .filter(pl.len().over("user") >= 5)
        .with_columns(
            centred=col("rating") - col("rating").median().over("user"),
            popularity=pl.len().over("item"),
        )
        .with_columns(place=col("centred").rank("ordinal", descending=True).over("user"))
        .filter(col("place") <= 10)
        .sort("user", "place")
        .collect()
    )
    out.write_parquet(folder / "polars_ratings.parquet", compression="snappy")
    return out
