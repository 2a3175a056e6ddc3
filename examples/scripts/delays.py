"""Which airlines' planes make up for lost time? A script in plain pandas.

python -m gpuops run examples/scripts/delays.py flights.csv report.csv
"""

import sys

import pandas as pd

source, target = sys.argv[1:]
df = pd.read_csv(source).dropna(subset=["tailnum", "arr_delay"])
df["hour"] = pd.to_datetime(df["time_hour"])
df["route"] = df["origin"].str.cat(df["dest"], sep="-")
df = df.sort_values(["tailnum", "hour", "sched_dep_time"])

planes, routes = df.groupby("tailnum"), df.groupby("route")
df["usual_delay"] = planes["dep_delay"].transform(lambda s: s.rolling(10, min_periods=1).mean())
df["unusual"] = planes["arr_delay"].transform(lambda s: (s - s.mean()) / s.std())
df["haste"] = routes["air_time"].transform(lambda s: s.median() - s)
df["state"] = df["dep_delay"].apply(lambda minutes: "late" if minutes > 15 else "on time")
df.round({"usual_delay": 3, "unusual": 3}).to_parquet(f"{target}.parquet")

report = df.groupby(["carrier", "state"]).agg(
    flights=("flight", "size"), planes=("tailnum", "nunique"), haste=("haste", "median")
)
report.to_csv(target)
