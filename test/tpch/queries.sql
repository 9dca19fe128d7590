-- The 22 queries with their validation parameters, in SQL that DuckDB and Spark both run. Tables are joined in the
-- order of the manifests in examples/tpch. Quotients are cast to doubles, because Spark would round them as decimals.

-- q01
select l_returnflag, l_linestatus,
  sum(l_quantity) as sum_qty, sum(l_extendedprice) as sum_base_price,
  sum(discounted) as sum_disc_price, sum(discounted * (1 + l_tax)) as sum_charge,
  avg(cast(l_quantity as double)) as avg_qty, avg(cast(l_extendedprice as double)) as avg_price,
  avg(cast(l_discount as double)) as avg_disc, count(*) as count_order
from (select *, l_extendedprice * (1 - l_discount) as discounted from lineitem where l_shipdate <= date '1998-09-02')
group by 1, 2 order by 1, 2

-- q02
with offers as (
  select * from partsupp
  join part on p_partkey = ps_partkey
  join supplier on s_suppkey = ps_suppkey
  join nation on n_nationkey = s_nationkey
  join region on r_regionkey = n_regionkey
  where p_size = 15 and p_type like '%BRASS' and r_name = 'EUROPE'
)
select s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
from (select *, min(ps_supplycost) over (partition by p_partkey) as least_cost from offers)
where ps_supplycost = least_cost
order by 1 desc, 3, 2, 4 limit 100

-- q03
select l_orderkey, sum(l_extendedprice * (1 - l_discount)) as revenue, o_orderdate, o_shippriority
from orders
join customer on c_custkey = o_custkey
join lineitem on l_orderkey = o_orderkey
where c_mktsegment = 'BUILDING' and o_orderdate < date '1995-03-15' and l_shipdate > date '1995-03-15'
group by 1, 3, 4 order by 2 desc, 3 limit 10

-- q04
select o_orderpriority, count(*) as order_count
from orders
where o_orderdate between date '1993-07-01' and date '1993-09-30'
  and o_orderkey in (select l_orderkey from lineitem where l_receiptdate > l_commitdate)
group by 1 order by 1

-- q05
select n_name, sum(l_extendedprice * (1 - l_discount)) as revenue
from nation
join region on r_regionkey = n_regionkey
join customer on c_nationkey = n_nationkey
join orders on o_custkey = c_custkey
join lineitem on l_orderkey = o_orderkey
join supplier on s_suppkey = l_suppkey and s_nationkey = c_nationkey
where r_name = 'ASIA' and o_orderdate between date '1994-01-01' and date '1994-12-31'
group by 1 order by 2 desc

-- q06
select sum(l_extendedprice * l_discount) as revenue
from lineitem
where l_shipdate between date '1994-01-01' and date '1994-12-31' and l_discount between 0.05 and 0.07 and l_quantity < 24

-- q07
with two as (select * from nation where n_name in ('FRANCE', 'GERMANY')),
sellers as (select s_suppkey, n_name as supp_nation from supplier join two on n_nationkey = s_nationkey),
buyers as (select c_custkey, n_name as cust_nation from customer join two on n_nationkey = c_nationkey)
select supp_nation, cust_nation, year(l_shipdate) as l_year, sum(l_extendedprice * (1 - l_discount)) as revenue
from lineitem
join sellers on s_suppkey = l_suppkey
join orders on o_orderkey = l_orderkey
join buyers on c_custkey = o_custkey
where supp_nation <> cust_nation and l_shipdate between date '1995-01-01' and date '1996-12-31'
group by 1, 2, 3 order by 1, 2, 3

-- q08
with sales as (
  select year(o_orderdate) as o_year, l_extendedprice * (1 - l_discount) as volume, seller.n_name as seller_nation
  from lineitem
  join part on p_partkey = l_partkey
  join orders on o_orderkey = l_orderkey
  join customer on c_custkey = o_custkey
  join nation buyer on buyer.n_nationkey = c_nationkey
  join region on r_regionkey = buyer.n_regionkey
  join supplier on s_suppkey = l_suppkey
  join nation seller on seller.n_nationkey = s_nationkey
  where p_type = 'ECONOMY ANODIZED STEEL' and r_name = 'AMERICA' and o_orderdate between date '1995-01-01' and date '1996-12-31'
)
select o_year, cast(sum(case when seller_nation = 'BRAZIL' then volume else 0 end) as double) / sum(volume) as mkt_share
from sales
group by 1 order by 1

-- q09
select n_name as nation, year(o_orderdate) as o_year,
  sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) as sum_profit
from lineitem
join part on p_partkey = l_partkey
join partsupp on ps_partkey = l_partkey and ps_suppkey = l_suppkey
join orders on o_orderkey = l_orderkey
join supplier on s_suppkey = l_suppkey
join nation on n_nationkey = s_nationkey
where p_name like '%green%'
group by 1, 2 order by 1, 2 desc

-- q10
select c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) as revenue, c_acctbal, n_name, c_address, c_phone, c_comment
from lineitem
join orders on o_orderkey = l_orderkey
join customer on c_custkey = o_custkey
join nation on n_nationkey = c_nationkey
where l_returnflag = 'R' and o_orderdate between date '1993-10-01' and date '1993-12-31'
group by 1, 2, 4, 5, 6, 7, 8 order by 3 desc limit 20

-- q11
with parts as (
  select ps_partkey, sum(ps_supplycost * ps_availqty) as value
  from supplier
  join nation on n_nationkey = s_nationkey
  join partsupp on ps_suppkey = s_suppkey
  where n_name = 'GERMANY'
  group by 1
)
select * from parts where value > $(FRACTION) * (select sum(value) from parts)
order by 2 desc, 1

-- q12
select l_shipmode,
  count(case when o_orderpriority in ('1-URGENT', '2-HIGH') then 1 end) as high_line_count,
  count(case when o_orderpriority not in ('1-URGENT', '2-HIGH') then 1 end) as low_line_count
from lineitem
join orders on o_orderkey = l_orderkey
where l_shipmode in ('MAIL', 'SHIP') and l_shipdate < l_commitdate and l_commitdate < l_receiptdate
  and l_receiptdate between date '1994-01-01' and date '1994-12-31'
group by 1 order by 1

-- q13
with ordinary as (select * from orders where o_comment not like '%special%requests%'),
counts as (select c_custkey, count(o_orderkey) as c_count from customer left join ordinary on o_custkey = c_custkey group by 1)
select c_count, count(*) as custdist from counts
group by 1 order by 2 desc, 1 desc

-- q14
with sales as (
  select p_type, l_extendedprice * (1 - l_discount) as volume
  from lineitem join part on p_partkey = l_partkey
  where l_shipdate between date '1995-09-01' and date '1995-09-30'
)
select 100 * cast(sum(case when p_type like 'PROMO%' then volume else 0 end) as double) / sum(volume) as promo_revenue from sales

-- q15
with sales as (
  select l_suppkey, sum(l_extendedprice * (1 - l_discount)) as total_revenue
  from lineitem where l_shipdate between date '1996-01-01' and date '1996-03-31'
  group by 1
)
select s_suppkey, s_name, s_address, s_phone, total_revenue
from (select *, max(total_revenue) over () as most from sales)
join supplier on s_suppkey = l_suppkey
where total_revenue = most
order by 1

-- q16
select p_brand, p_type, p_size, count(distinct ps_suppkey) as supplier_cnt
from partsupp
join part on p_partkey = ps_partkey
where p_size in (3, 9, 14, 19, 23, 36, 45, 49) and p_brand <> 'Brand#45' and p_type not like 'MEDIUM POLISHED%'
  and not exists (select 1 from supplier where s_suppkey = ps_suppkey and s_comment like '%Customer%Complaints%')
group by 1, 2, 3 order by 4 desc, 1, 2, 3

-- q17
with sales as (
  select l_quantity, l_extendedprice, avg(cast(l_quantity as double)) over (partition by l_partkey) as usual
  from lineitem join part on p_partkey = l_partkey
  where p_brand = 'Brand#23' and p_container = 'MED BOX'
)
select cast(sum(l_extendedprice) as double) / 7 as avg_yearly from sales where l_quantity < 0.2 * usual

-- q18
with large as (select l_orderkey, sum(l_quantity) as quantity from lineitem group by 1 having sum(l_quantity) > 300)
select c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, quantity
from orders
join large on l_orderkey = o_orderkey
join customer on c_custkey = o_custkey
order by 5 desc, 4 limit 100

-- q19
select sum(l_extendedprice * (1 - l_discount)) as revenue
from lineitem
join part on p_partkey = l_partkey
where l_shipinstruct = 'DELIVER IN PERSON' and l_shipmode in ('AIR', 'AIR REG') and (
  p_brand = 'Brand#12' and p_size between 1 and 5 and l_quantity between 1 and 11
    and p_container in ('SM BOX', 'SM CASE', 'SM PACK', 'SM PKG')
  or p_brand = 'Brand#23' and p_size between 1 and 10 and l_quantity between 10 and 20
    and p_container in ('MED BAG', 'MED BOX', 'MED PACK', 'MED PKG')
  or p_brand = 'Brand#34' and p_size between 1 and 15 and l_quantity between 20 and 30
    and p_container in ('LG BOX', 'LG CASE', 'LG PACK', 'LG PKG'))

-- q20
with surplus as (
  select ps_suppkey
  from partsupp
  join part on p_partkey = ps_partkey
  join lineitem on l_partkey = ps_partkey and l_suppkey = ps_suppkey
  where p_name like 'forest%' and l_shipdate between date '1994-01-01' and date '1994-12-31'
  group by ps_partkey, ps_suppkey, ps_availqty having ps_availqty > 0.5 * sum(l_quantity)
)
select s_name, s_address
from supplier join nation on n_nationkey = s_nationkey
where n_name = 'CANADA' and s_suppkey in (select ps_suppkey from surplus)
order by 1

-- q21
with late as (select l_orderkey, l_suppkey from lineitem where l_receiptdate > l_commitdate),
waits as (
  select s_name, l_orderkey, l_suppkey
  from supplier
  join nation on n_nationkey = s_nationkey
  join late on l_suppkey = s_suppkey
  join orders on o_orderkey = l_orderkey
  where n_name = 'SAUDI ARABIA' and o_orderstatus = 'F'
)
select s_name, count(*) as numwait
from waits
semi join lineitem other on other.l_orderkey = waits.l_orderkey and other.l_suppkey <> waits.l_suppkey
anti join late on late.l_orderkey = waits.l_orderkey and late.l_suppkey <> waits.l_suppkey
group by 1 order by 2 desc, 1 limit 100

-- q22
with abroad as (
  select c_custkey, c_acctbal, substring(c_phone, 1, 2) as cntrycode
  from customer where substring(c_phone, 1, 2) in ('13', '17', '18', '23', '29', '30', '31')
)
select cntrycode, count(*) as numcust, sum(c_acctbal) as totacctbal
from abroad
where c_acctbal > (select avg(cast(c_acctbal as double)) from abroad where c_acctbal > 0)
  and not exists (select 1 from orders where o_custkey = c_custkey)
group by 1 order by 1
