"""The queries that use one result to compute another, as SQL does with a subquery."""

from typing import Any

from .shared import Table, query, revenue, within


@query
def q2(part: Table, partsupp: Table, supplier: Table, nation: Table, region: Table) -> Table:
    """The cheapest suppliers in Europe of some brass parts."""
    offers = (
        part[(part.p_size == 15) & part.p_type.str.endswith("BRASS")]
        .merge(partsupp, left_on="p_partkey", right_on="ps_partkey")
        .merge(supplier, left_on="ps_suppkey", right_on="s_suppkey")
        .merge(nation, left_on="s_nationkey", right_on="n_nationkey")
        .merge(region[region.r_name == "EUROPE"], left_on="n_regionkey", right_on="r_regionkey")
    )
    lowest = offers.groupby("p_partkey").ps_supplycost.transform("min")
    order = ["s_acctbal", "n_name", "s_name", "p_partkey"]
    shown = [*order, "p_mfgr", "s_address", "s_phone", "s_comment"]
    cheapest = offers.loc[offers.ps_supplycost == lowest, shown]
    return cheapest.sort_values(order, ascending=[False, True, True, True]).head(100)


@query
def q4(orders: Table, lineitem: Table) -> Table:
    """A quarter's orders with a late item, by priority."""
    late = lineitem[lineitem.l_commitdate < lineitem.l_receiptdate]
    in_quarter = within(orders.o_orderdate, "1993-07-01", "1993-10-01")
    delayed = orders[in_quarter & orders.o_orderkey.isin(late.l_orderkey)]
    counts = delayed.groupby("o_orderpriority").agg(order_count=("o_orderkey", "size"))
    return counts.reset_index().sort_values("o_orderpriority")


@query
def q11(partsupp: Table, supplier: Table, nation: Table) -> Table:
    """The parts that make up much of Germany's stock."""
    stock = partsupp.merge(supplier, left_on="ps_suppkey", right_on="s_suppkey").merge(
        nation[nation.n_name == "GERMANY"], left_on="s_nationkey", right_on="n_nationkey"
    )
    stock["value"] = stock.ps_supplycost * stock.ps_availqty
    parts = stock.groupby("ps_partkey", as_index=False)["value"].sum()
    # TPC-H's fraction, 0.0001 over the scale factor, is one over the number of suppliers.
    important = parts[parts["value"] > stock["value"].sum() / supplier.s_suppkey.count()]
    return important.sort_values(["value", "ps_partkey"], ascending=[False, True])


@query
def q13(customer: Table, orders: Table) -> Table:
    """How many customers have placed each number of ordinary orders."""
    ordinary = orders[~orders.o_comment.str.contains("special.*requests")]
    placed = customer.merge(ordinary, how="left", left_on="c_custkey", right_on="o_custkey")
    counts = placed.groupby("c_custkey", as_index=False).agg(c_count=("o_orderkey", "count"))
    spread = counts.groupby("c_count", as_index=False).agg(custdist=("c_custkey", "size"))
    return spread.sort_values(["custdist", "c_count"], ascending=False)


@query
def q15(lineitem: Table, supplier: Table) -> Table:
    """The suppliers with a quarter's highest revenue."""
    items = lineitem[within(lineitem.l_shipdate, "1996-01-01", "1996-04-01")]
    items["revenue"] = revenue(items)
    totals = items.groupby("l_suppkey", as_index=False).revenue.sum()
    best = totals[totals.revenue == totals.revenue.max()]
    named = supplier.merge(best, left_on="s_suppkey", right_on="l_suppkey")
    return named[["s_suppkey", "s_name", "s_address", "s_phone", "revenue"]].sort_values(
        "s_suppkey"
    )


@query
def q16(part: Table, partsupp: Table, supplier: Table) -> Table:
    """How many suppliers without complaints offer each kind of part."""
    blamed = supplier.loc[supplier.s_comment.str.contains("Customer.*Complaints"), "s_suppkey"]
    wanted = part[
        (part.p_brand != "Brand#45")
        & ~part.p_type.str.startswith("MEDIUM POLISHED")
        & part.p_size.isin([49, 14, 23, 45, 19, 3, 36, 9])
    ]
    offers = partsupp[~partsupp.ps_suppkey.isin(blamed)]
    offers = offers.merge(wanted, left_on="ps_partkey", right_on="p_partkey")
    keys = ["p_brand", "p_type", "p_size"]
    counts = offers.groupby(keys, as_index=False).agg(suppliers=("ps_suppkey", "nunique"))
    return counts.sort_values(["suppliers", *keys], ascending=[False, True, True, True])


@query
def q17(lineitem: Table, part: Table) -> Any:
    """The yearly revenue from unusually small orders of some parts."""
    wanted = part[(part.p_brand == "Brand#23") & (part.p_container == "MED BOX")]
    items = lineitem.merge(wanted, left_on="l_partkey", right_on="p_partkey")
    usual = items.groupby("p_partkey").l_quantity.transform("mean")
    return items.loc[items.l_quantity < 0.2 * usual, "l_extendedprice"].sum() / 7


@query
def q18(customer: Table, orders: Table, lineitem: Table) -> Table:
    """The most valuable orders of more than 300 units."""
    units = lineitem.groupby("l_orderkey", as_index=False).l_quantity.sum()
    items = (
        orders[orders.o_orderkey.isin(units.loc[units.l_quantity > 300, "l_orderkey"])]
        .merge(customer, left_on="o_custkey", right_on="c_custkey")
        .merge(lineitem, left_on="o_orderkey", right_on="l_orderkey")
    )
    keys = ["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice"]
    totals = items.groupby(keys, as_index=False).l_quantity.sum()
    return totals.sort_values(["o_totalprice", "o_orderdate"], ascending=[False, True]).head(100)


@query
def q20(part: Table, partsupp: Table, lineitem: Table, supplier: Table, nation: Table) -> Table:
    """The Canadian suppliers with too many forest parts in stock."""
    forest = part.loc[part.p_name.str.startswith("forest"), "p_partkey"]
    shipped = lineitem[within(lineitem.l_shipdate, "1994-01-01", "1995-01-01")]
    sold = shipped.groupby(["l_partkey", "l_suppkey"], as_index=False).l_quantity.sum()
    stock = partsupp[partsupp.ps_partkey.isin(forest)].merge(
        sold, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"]
    )
    overstocked = stock.loc[stock.ps_availqty > 0.5 * stock.l_quantity, "ps_suppkey"]
    canada = nation[nation.n_name == "CANADA"]
    canadian = supplier.merge(canada, left_on="s_nationkey", right_on="n_nationkey")
    found = canadian.loc[canadian.s_suppkey.isin(overstocked), ["s_name", "s_address"]]
    return found.sort_values("s_name")


@query
def q21(lineitem: Table, orders: Table, supplier: Table, nation: Table) -> Table:
    """The Saudi suppliers who alone were late in orders that had several suppliers."""
    items = lineitem.assign(suppliers=lineitem.groupby("l_orderkey").l_suppkey.transform("nunique"))
    late = items[items.l_receiptdate > items.l_commitdate]
    late["late_suppliers"] = late.groupby("l_orderkey").l_suppkey.transform("nunique")
    saudi = nation[nation.n_name == "SAUDI ARABIA"]
    waited = (
        late[(late.suppliers > 1) & (late.late_suppliers == 1)]
        .merge(supplier, left_on="l_suppkey", right_on="s_suppkey")
        .merge(saudi, left_on="s_nationkey", right_on="n_nationkey")
        .merge(orders[orders.o_orderstatus == "F"], left_on="l_orderkey", right_on="o_orderkey")
    )
    counts = waited.groupby("s_name", as_index=False).agg(numwait=("l_orderkey", "size"))
    return counts.sort_values(["numwait", "s_name"], ascending=[False, True]).head(100)


@query
def q22(customer: Table, orders: Table) -> Table:
    """The wealthy customers who have never ordered, by country code."""
    people = customer.assign(code=customer.c_phone.str[:2])
    people = people[people.code.isin(["13", "31", "23", "29", "30", "18", "17"])]
    average = people.loc[people.c_acctbal > 0, "c_acctbal"].mean()
    idle = people[(people.c_acctbal > average) & ~people.c_custkey.isin(orders.o_custkey)]
    totals = idle.groupby("code", as_index=False).agg(
        customers=("c_custkey", "size"), balance=("c_acctbal", "sum")
    )
    return totals.sort_values("code")
