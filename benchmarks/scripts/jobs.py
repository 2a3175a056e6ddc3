"""The jobs. Each reads its inputs from a folder, writes its result there, and returns it."""

from pathlib import Path

import numpy as np
import pandas as pd


def sales(folder: Path) -> pd.DataFrame:
    """An analyst's monthly report: two joins, a few derived columns and a pivot."""
    orders = pd.read_csv(folder / "orders.csv", parse_dates=["ordered"])
    products = pd.read_csv(folder / "products.csv")
    customers = pd.read_csv(folder / "customers.csv")
    orders = orders[orders["status"].isin(["paid", "shipped"])]
    df = orders.merge(products, on="sku", how="left").merge(customers, on="customer", how="left")
    df["revenue"] = df["quantity"] * df["price"] * (1 - df["discount"].fillna(0))
    df["month"] = df["ordered"].dt.strftime("%Y-%m")
    df["size"] = np.where(df["revenue"] > 500, "large", "small")
    report = df.groupby(["month", "region", "category", "size"], as_index=False).agg(
        revenue=("revenue", "sum"), buyers=("customer", "nunique"), typical=("revenue", "median")
    )
    report.pivot_table("revenue", "month", "region", "sum").to_csv(folder / "out_by_region.csv")
    report.to_csv(folder / "out_sales.csv", index=False)
    return report


def cleaning(folder: Path) -> pd.DataFrame:
    """A beginner's tidying of a contact list, one statement at a time."""
    df = pd.read_csv(folder / "contacts.csv", dtype=str)
    df.columns = [name.lower() for name in df.columns]
    df["name"] = df["name"].str.strip().str.title()
    df["email"] = df["email"].str.lower()
    df["domain"] = df["email"].str.split("@").str[1]
    df["phone"] = df["phone"].str.replace(r"\D", "", regex=True)
    df["age"] = pd.to_numeric(df["age"], errors="coerce")
    df["age"] = df["age"].fillna(df["age"].median())
    df["group"] = df["age"].apply(lambda x: "young" if x < 30 else "old" if x > 60 else "middle")
    df["joined"] = pd.to_datetime(df["joined"], format="%d/%m/%Y")
    df = df[df["email"].str.contains(r"^[\w.]+@\w+\.com$", na=False)]
    df = df.sort_values(["email", "joined"]).drop_duplicates("email", keep="last")
    df.to_csv(folder / "out_contacts.csv", index=False)
    return df


def sensors(folder: Path) -> pd.DataFrame:
    """An engineer's hourly statistics of readings that are calibrated, filled and smoothed."""
    readings = pd.read_parquet(folder / "readings.parquet").sort_values("time", kind="stable")
    calibrations = pd.read_parquet(folder / "calibrations.parquet")
    df = pd.merge_asof(readings, calibrations, on="time", by="sensor")
    df["value"] = df.groupby("sensor")["value"].ffill() + df["offset"].fillna(0)
    smooth = df.groupby("sensor")["value"].transform(lambda s: s.rolling(20).median())
    df["spike"] = (df["value"] - smooth).abs() > 2
    df["hour"] = df["time"].dt.floor("h")
    out = df.groupby(["sensor", "hour"]).agg(
        mean=("value", "mean"), peak=("value", "max"), spikes=("spike", "sum")
    )
    out = out.reset_index()
    out.to_parquet(folder / "out_sensors.parquet")
    return out


def cohorts(folder: Path) -> pd.DataFrame:
    """A data scientist's retention table, as one chain of methods."""
    out = (
        pd.read_parquet(folder / "events.parquet")
        .query("kind != 'ping' and seconds > 0")
        .assign(day=lambda df: df.time.dt.normalize())
        .drop_duplicates(["user", "day"])
        .assign(
            first=lambda df: df.groupby("user").day.transform("min"),
            week=lambda df: (df.day - df["first"]).dt.days // 7,
        )
        .groupby(["first", "week"])
        .user.nunique()
        .rename("users")
        .reset_index()
    )
    out.pivot(index="first", columns="week", values="users").to_csv(folder / "out_cohorts.csv")
    return out


def ratings(folder: Path) -> pd.DataFrame:
    """A recommender's training set: each active user's best-liked items."""
    df = pd.read_csv(folder / "ratings.csv")
    counts = df["user"].value_counts()
    df = df.loc[df["user"].isin(counts[counts >= 5].index)]
    df["centred"] = df["rating"] - df.groupby("user")["rating"].transform("median")
    df["popularity"] = df.groupby("item")["rating"].transform("count")
    df["place"] = df.groupby("user")["centred"].rank(method="first", ascending=False)
    df = df[df["place"] <= 10].sort_values(["user", "place"]).reset_index(drop=True)
    df.to_parquet(folder / "out_ratings.parquet")
    return df
