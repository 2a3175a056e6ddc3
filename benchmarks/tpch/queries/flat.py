"""The queries that filter, join and aggregate once."""

from typing import Any

from pandas import Timestamp

from .shared import Table, query, revenue, within


@query
def q1(lineitem: Table) -> Table:
    """Totals of the shipped items, by flag and status."""
    items = lineitem[lineitem.l_shipdate <= Timestamp("1998-09-02")]
    items["disc_price"] = revenue(items)
    items["charge"] = items.disc_price * (1 + items.l_tax)
    totals = items.groupby(["l_returnflag", "l_linestatus"], as_index=False).agg(
        sum_qty=("l_quantity", "sum"),
        sum_base_price=("l_extendedprice", "sum"),
        sum_disc_price=("disc_price", "sum"),
        sum_charge=("charge", "sum"),
        avg_qty=("l_quantity", "mean"),
        avg_price=("l_extendedprice", "mean"),
        avg_disc=("l_discount", "mean"),
        count_order=("l_quantity", "size"),
    )
    return totals.sort_values(["l_returnflag", "l_linestatus"])


@query
def q3(customer: Table, orders: Table, lineitem: Table) -> Table:
    """The most valuable orders that have not been shipped."""
    day = Timestamp("1995-03-15")
    items = (
        customer[customer.c_mktsegment == "BUILDING"]
        .merge(orders[orders.o_orderdate < day], left_on="c_custkey", right_on="o_custkey")
        .merge(lineitem[lineitem.l_shipdate > day], left_on="o_orderkey", right_on="l_orderkey")
    )
    items["revenue"] = revenue(items)
    keys = ["l_orderkey", "o_orderdate", "o_shippriority"]
    totals = items.groupby(keys, as_index=False).revenue.sum()
    return totals.sort_values(["revenue", "o_orderdate"], ascending=[False, True]).head(10)


@query
def q5(
    region: Table, nation: Table, customer: Table, orders: Table, lineitem: Table, supplier: Table
) -> Table:
    """Each Asian nation's revenue from its own suppliers."""
    placed = orders[within(orders.o_orderdate, "1994-01-01", "1995-01-01")]
    items = (
        region[region.r_name == "ASIA"]
        .merge(nation, left_on="r_regionkey", right_on="n_regionkey")
        .merge(customer, left_on="n_nationkey", right_on="c_nationkey")
        .merge(placed, left_on="c_custkey", right_on="o_custkey")
        .merge(lineitem, left_on="o_orderkey", right_on="l_orderkey")
        .merge(
            supplier, left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"]
        )
    )
    items["revenue"] = revenue(items)
    totals = items.groupby("n_name", as_index=False).revenue.sum()
    return totals.sort_values("revenue", ascending=False)


@query
def q6(lineitem: Table) -> Any:
    """What some discounts cost in a year."""
    items = lineitem[
        within(lineitem.l_shipdate, "1994-01-01", "1995-01-01")
        & lineitem.l_discount.between(0.05, 0.07)
        & (lineitem.l_quantity < 24)
    ]
    return (items.l_extendedprice * items.l_discount).sum()


@query
def q7(nation: Table, supplier: Table, lineitem: Table, orders: Table, customer: Table) -> Table:
    """The trade between France and Germany, by direction and year."""
    pair = nation[nation.n_name.isin(["FRANCE", "GERMANY"])]
    sellers = supplier.merge(pair, left_on="s_nationkey", right_on="n_nationkey")
    buyers = customer.merge(pair, left_on="c_nationkey", right_on="n_nationkey")
    items = (
        lineitem[within(lineitem.l_shipdate, "1995-01-01", "1997-01-01")]
        .merge(sellers, left_on="l_suppkey", right_on="s_suppkey")
        .merge(orders, left_on="l_orderkey", right_on="o_orderkey")
        .merge(buyers, left_on="o_custkey", right_on="c_custkey", suffixes=("_supp", "_cust"))
    )
    items = items[items.n_name_supp != items.n_name_cust]
    items["year"] = items.l_shipdate.dt.year
    items["revenue"] = revenue(items)
    keys = ["n_name_supp", "n_name_cust", "year"]
    return items.groupby(keys, as_index=False).revenue.sum().sort_values(keys)


@query
def q8(
    part: Table,
    lineitem: Table,
    orders: Table,
    customer: Table,
    nation: Table,
    region: Table,
    supplier: Table,
) -> Table:
    """Brazil's share of the American market for one type of part, by year."""
    america = region[region.r_name == "AMERICA"]
    american = nation.merge(america, left_on="n_regionkey", right_on="r_regionkey")
    placed = orders[within(orders.o_orderdate, "1995-01-01", "1997-01-01")]
    items = (
        part[part.p_type == "ECONOMY ANODIZED STEEL"]
        .merge(lineitem, left_on="p_partkey", right_on="l_partkey")
        .merge(placed, left_on="l_orderkey", right_on="o_orderkey")
        .merge(customer, left_on="o_custkey", right_on="c_custkey")
        .merge(american, left_on="c_nationkey", right_on="n_nationkey")
        .merge(supplier, left_on="l_suppkey", right_on="s_suppkey")
        .merge(nation, left_on="s_nationkey", right_on="n_nationkey", suffixes=("_cust", "_supp"))
    )
    items["year"] = items.o_orderdate.dt.year
    items["volume"] = revenue(items)
    items["brazil"] = items.volume.where(items.n_name_supp == "BRAZIL", 0)
    years = items.groupby("year", as_index=False)[["brazil", "volume"]].sum()
    years["share"] = years.brazil / years.volume
    return years[["year", "share"]].sort_values("year")


@query
def q9(
    part: Table, partsupp: Table, lineitem: Table, supplier: Table, nation: Table, orders: Table
) -> Table:
    """The profit on green parts, by nation and year."""
    items = (
        part[part.p_name.str.contains("green")]
        .merge(partsupp, left_on="p_partkey", right_on="ps_partkey")
        .merge(lineitem, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
        .merge(supplier, left_on="l_suppkey", right_on="s_suppkey")
        .merge(nation, left_on="s_nationkey", right_on="n_nationkey")
        .merge(orders, left_on="l_orderkey", right_on="o_orderkey")
    )
    items["year"] = items.o_orderdate.dt.year
    items["profit"] = revenue(items) - items.ps_supplycost * items.l_quantity
    totals = items.groupby(["n_name", "year"], as_index=False).profit.sum()
    return totals.sort_values(["n_name", "year"], ascending=[True, False])


@query
def q10(customer: Table, orders: Table, lineitem: Table, nation: Table) -> Table:
    """The customers who returned the most in a quarter."""
    placed = orders[within(orders.o_orderdate, "1993-10-01", "1994-01-01")]
    items = (
        customer.merge(placed, left_on="c_custkey", right_on="o_custkey")
        .merge(lineitem[lineitem.l_returnflag == "R"], left_on="o_orderkey", right_on="l_orderkey")
        .merge(nation, left_on="c_nationkey", right_on="n_nationkey")
    )
    items["revenue"] = revenue(items)
    keys = ["c_custkey", "c_name", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment"]
    return items.groupby(keys, as_index=False).revenue.sum().nlargest(20, "revenue")


@query
def q12(orders: Table, lineitem: Table) -> Table:
    """The items that arrived late by mail or ship, by whether they were urgent."""
    late = lineitem[
        lineitem.l_shipmode.isin(["MAIL", "SHIP"])
        & (lineitem.l_shipdate < lineitem.l_commitdate)
        & (lineitem.l_commitdate < lineitem.l_receiptdate)
        & within(lineitem.l_receiptdate, "1994-01-01", "1995-01-01")
    ]
    items = orders.merge(late, left_on="o_orderkey", right_on="l_orderkey")
    items["high"] = items.o_orderpriority.isin(["1-URGENT", "2-HIGH"])
    items["low"] = ~items.high
    counts = items.groupby("l_shipmode", as_index=False)[["high", "low"]].sum()
    return counts.sort_values("l_shipmode")


@query
def q14(lineitem: Table, part: Table) -> Any:
    """The percentage of a month's revenue that came from promoted parts."""
    shipped = lineitem[within(lineitem.l_shipdate, "1995-09-01", "1995-10-01")]
    items = shipped.merge(part, left_on="l_partkey", right_on="p_partkey")
    items["revenue"] = revenue(items)
    return (
        100 * items.loc[items.p_type.str.startswith("PROMO"), "revenue"].sum() / items.revenue.sum()
    )


@query
def q19(lineitem: Table, part: Table) -> Any:
    """The revenue from three kinds of part that were flown and delivered in person."""
    items = lineitem.merge(part, left_on="l_partkey", right_on="p_partkey")

    def is_kind(brand: str, containers: list[str], fewest: int, largest: int) -> Any:
        return (
            (items.p_brand == brand)
            & items.p_container.isin(containers)
            & items.l_quantity.between(fewest, fewest + 10)
            & items.p_size.between(1, largest)
        )

    is_wanted = (
        is_kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
        | is_kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
        | is_kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
    )
    is_flown = items.l_shipmode.isin(["AIR", "AIR REG"])
    return revenue(
        items[is_wanted & is_flown & (items.l_shipinstruct == "DELIVER IN PERSON")]
    ).sum()
