-- q1
SELECT l_returnflag, l_linestatus,
    sum(l_quantity) AS sum_qty,
    sum(l_extendedprice) AS sum_base_price,
    sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price,
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge,
    avg(l_quantity) AS avg_qty,
    avg(l_extendedprice) AS avg_price,
    avg(l_discount) AS avg_disc,
    count(*) AS count_order
FROM lineitem WHERE l_shipdate <= TIMESTAMP '1998-09-02'
GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus;

-- q2
WITH offers AS (
    SELECT *, min(ps_supplycost) OVER (PARTITION BY p_partkey) AS lowest
    FROM part
        JOIN partsupp ON p_partkey = ps_partkey
        JOIN supplier ON ps_suppkey = s_suppkey
        JOIN nation ON s_nationkey = n_nationkey
        JOIN region ON n_regionkey = r_regionkey
    WHERE p_size = 15 AND p_type LIKE '%BRASS' AND r_name = 'EUROPE'
)
SELECT s_acctbal, n_name, s_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM offers WHERE ps_supplycost = lowest
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100;

-- q3
SELECT l_orderkey, o_orderdate, o_shippriority, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer JOIN orders ON c_custkey = o_custkey JOIN lineitem ON o_orderkey = l_orderkey
WHERE c_mktsegment = 'BUILDING'
    AND o_orderdate < TIMESTAMP '1995-03-15' AND l_shipdate > TIMESTAMP '1995-03-15'
GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, o_orderdate LIMIT 10;

-- q4
SELECT o_orderpriority, count(*) AS order_count
FROM orders
WHERE o_orderdate >= TIMESTAMP '1993-07-01' AND o_orderdate < TIMESTAMP '1993-10-01'
    AND EXISTS (
        SELECT 1 FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate
    )
GROUP BY o_orderpriority ORDER BY o_orderpriority;

-- q5
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM region
    JOIN nation ON r_regionkey = n_regionkey
    JOIN customer ON n_nationkey = c_nationkey
    JOIN orders ON c_custkey = o_custkey
    JOIN lineitem ON o_orderkey = l_orderkey
    JOIN supplier ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
WHERE r_name = 'ASIA'
    AND o_orderdate >= TIMESTAMP '1994-01-01' AND o_orderdate < TIMESTAMP '1995-01-01'
GROUP BY n_name ORDER BY revenue DESC;

-- q6
SELECT sum(l_extendedprice * l_discount) AS revenue
FROM lineitem
WHERE l_shipdate >= TIMESTAMP '1994-01-01' AND l_shipdate < TIMESTAMP '1995-01-01'
    AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24;

-- q7
WITH trade AS (
    SELECT seller.n_name AS origin, buyer.n_name AS destination,
        extract(year FROM l_shipdate) AS ship_year, l_extendedprice * (1 - l_discount) AS volume
    FROM supplier
        JOIN nation AS seller ON s_nationkey = seller.n_nationkey
        JOIN lineitem ON s_suppkey = l_suppkey
        JOIN orders ON l_orderkey = o_orderkey
        JOIN customer ON o_custkey = c_custkey
        JOIN nation AS buyer ON c_nationkey = buyer.n_nationkey
    WHERE seller.n_name IN ('FRANCE', 'GERMANY') AND buyer.n_name IN ('FRANCE', 'GERMANY')
        AND seller.n_name <> buyer.n_name
        AND l_shipdate BETWEEN TIMESTAMP '1995-01-01' AND TIMESTAMP '1996-12-31'
)
SELECT origin, destination, ship_year, sum(volume) AS revenue
FROM trade GROUP BY origin, destination, ship_year ORDER BY origin, destination, ship_year;

-- q8
WITH sales AS (
    SELECT seller.n_name AS origin, extract(year FROM o_orderdate) AS order_year,
        l_extendedprice * (1 - l_discount) AS volume
    FROM part
        JOIN lineitem ON p_partkey = l_partkey
        JOIN orders ON l_orderkey = o_orderkey
        JOIN customer ON o_custkey = c_custkey
        JOIN nation AS buyer ON c_nationkey = buyer.n_nationkey
        JOIN region ON buyer.n_regionkey = r_regionkey
        JOIN supplier ON l_suppkey = s_suppkey
        JOIN nation AS seller ON s_nationkey = seller.n_nationkey
    WHERE p_type = 'ECONOMY ANODIZED STEEL' AND r_name = 'AMERICA'
        AND o_orderdate BETWEEN TIMESTAMP '1995-01-01' AND TIMESTAMP '1996-12-31'
)
SELECT order_year, sum(CASE WHEN origin = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS share
FROM sales GROUP BY order_year ORDER BY order_year;

-- q9
WITH sales AS (
    SELECT n_name, extract(year FROM o_orderdate) AS order_year,
        l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS amount
    FROM part
        JOIN partsupp ON p_partkey = ps_partkey
        JOIN lineitem ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
        JOIN supplier ON l_suppkey = s_suppkey
        JOIN nation ON s_nationkey = n_nationkey
        JOIN orders ON l_orderkey = o_orderkey
    WHERE p_name LIKE '%green%'
)
SELECT n_name, order_year, sum(amount) AS profit
FROM sales GROUP BY n_name, order_year ORDER BY n_name, order_year DESC;

-- q10
SELECT c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment,
    sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer
    JOIN orders ON c_custkey = o_custkey
    JOIN lineitem ON o_orderkey = l_orderkey
    JOIN nation ON c_nationkey = n_nationkey
WHERE l_returnflag = 'R'
    AND o_orderdate >= TIMESTAMP '1993-10-01' AND o_orderdate < TIMESTAMP '1994-01-01'
GROUP BY c_custkey, c_name, c_acctbal, n_name, c_address, c_phone, c_comment
ORDER BY revenue DESC LIMIT 20;

-- q11
WITH parts AS (
    SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS worth
    FROM partsupp JOIN supplier ON ps_suppkey = s_suppkey JOIN nation ON s_nationkey = n_nationkey
    WHERE n_name = 'GERMANY' GROUP BY ps_partkey
)
SELECT ps_partkey, worth FROM parts
WHERE worth > (SELECT sum(worth) FROM parts) / (SELECT count(*) FROM supplier)
ORDER BY worth DESC, ps_partkey;

-- q12
SELECT l_shipmode,
    sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END) AS high,
    sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1 END) AS low
FROM orders JOIN lineitem ON o_orderkey = l_orderkey
WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_shipdate < l_commitdate AND l_commitdate < l_receiptdate
    AND l_receiptdate >= TIMESTAMP '1994-01-01' AND l_receiptdate < TIMESTAMP '1995-01-01'
GROUP BY l_shipmode ORDER BY l_shipmode;

-- q13
WITH ordinary AS (SELECT * FROM orders WHERE o_comment NOT LIKE '%special%requests%'),
counts AS (
    SELECT c_custkey, count(o_orderkey) AS c_count
    FROM customer LEFT JOIN ordinary ON c_custkey = o_custkey GROUP BY c_custkey
)
SELECT c_count, count(*) AS custdist
FROM counts GROUP BY c_count ORDER BY custdist DESC, c_count DESC;

-- q14
SELECT 100 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount) ELSE 0 END)
    / sum(l_extendedprice * (1 - l_discount)) AS percentage
FROM lineitem JOIN part ON l_partkey = p_partkey
WHERE l_shipdate >= TIMESTAMP '1995-09-01' AND l_shipdate < TIMESTAMP '1995-10-01';

-- q15
WITH totals AS (
    SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS revenue
    FROM lineitem
    WHERE l_shipdate >= TIMESTAMP '1996-01-01' AND l_shipdate < TIMESTAMP '1996-04-01'
    GROUP BY l_suppkey
),
ranked AS (SELECT *, max(revenue) OVER () AS highest FROM totals)
SELECT s_suppkey, s_name, s_address, s_phone, revenue
FROM supplier JOIN ranked ON s_suppkey = l_suppkey WHERE revenue = highest ORDER BY s_suppkey;

-- q16
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
FROM partsupp JOIN part ON ps_partkey = p_partkey
WHERE p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
    AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
    AND ps_suppkey NOT IN (
        SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%'
    )
GROUP BY p_brand, p_type, p_size ORDER BY suppliers DESC, p_brand, p_type, p_size;

-- q17
WITH items AS (
    SELECT l_quantity, l_extendedprice, avg(l_quantity) OVER (PARTITION BY p_partkey) AS usual
    FROM lineitem JOIN part ON l_partkey = p_partkey
    WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
)
SELECT coalesce(sum(l_extendedprice), 0) / 7 AS yearly FROM items WHERE l_quantity < 0.2 * usual;

-- q18
SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) AS units
FROM orders JOIN customer ON o_custkey = c_custkey JOIN lineitem ON o_orderkey = l_orderkey
WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
GROUP BY c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice
ORDER BY o_totalprice DESC, o_orderdate LIMIT 100;

-- q19
SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem JOIN part ON l_partkey = p_partkey
WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON' AND (
    (p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
        AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5)
    OR (p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
        AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10)
    OR (p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
        AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15)
);

-- q20
WITH sold AS (
    SELECT l_partkey, l_suppkey, sum(l_quantity) AS units
    FROM lineitem
    WHERE l_shipdate >= TIMESTAMP '1994-01-01' AND l_shipdate < TIMESTAMP '1995-01-01'
    GROUP BY l_partkey, l_suppkey
),
overstocked AS (
    SELECT ps_suppkey
    FROM part
        JOIN partsupp ON p_partkey = ps_partkey
        JOIN sold ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
    WHERE p_name LIKE 'forest%' AND ps_availqty > 0.5 * units
)
SELECT s_name, s_address FROM supplier JOIN nation ON s_nationkey = n_nationkey
WHERE n_name = 'CANADA' AND s_suppkey IN (SELECT ps_suppkey FROM overstocked) ORDER BY s_name;

-- q21
SELECT s_name, count(*) AS numwait
FROM supplier
    JOIN nation ON s_nationkey = n_nationkey
    JOIN lineitem AS own ON s_suppkey = own.l_suppkey
    JOIN orders ON own.l_orderkey = o_orderkey
WHERE n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F' AND own.l_receiptdate > own.l_commitdate
    AND EXISTS (
        SELECT 1 FROM lineitem AS other
        WHERE other.l_orderkey = own.l_orderkey AND other.l_suppkey <> own.l_suppkey
    )
    AND NOT EXISTS (
        SELECT 1 FROM lineitem AS other
        WHERE other.l_orderkey = own.l_orderkey AND other.l_suppkey <> own.l_suppkey
            AND other.l_receiptdate > other.l_commitdate
    )
GROUP BY s_name ORDER BY numwait DESC, s_name LIMIT 100;

-- q22
WITH people AS (
    SELECT c_custkey, c_acctbal, substring(c_phone, 1, 2) AS code FROM customer
    WHERE substring(c_phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')
)
SELECT code, count(*) AS customers, sum(c_acctbal) AS balance
FROM people
WHERE c_acctbal > (SELECT avg(c_acctbal) FROM people WHERE c_acctbal > 0)
    AND NOT EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey)
GROUP BY code ORDER BY code;
