with w (n) as (select level from dual connect by level <= 3)
select /*+ parallel(4) */ distinct t.*, case when a between 1 and 2 then q'[x]' end || ’y’ "b",
  cast(a as number(5) default 0 on conversion error), json_object('k' value :v), trim(both 'x' from c),
  sum(a) keep (dense_rank first order by b) over (partition by c order by d desc nulls last rows 1 preceding)
from t$files@c as of scn 1 t left join (select 1) u on a = b(+), table(f(x => 1))
where (a, b) not in ((1, 2)) and exists (select 1) and d > date '2024-01-01' + interval '1' day
group by rollup (a), grouping sets (()) having 1 = 1 union all (select 2) order by 1 fetch first 5 rows only;
insert first when a then into t partition (p) (a) values (default) else into u select 1;
merge into t using s on (a = b) when matched then update set (a, b) = (1, 2) delete where c
when not matched then insert values (1) log errors into e ('t') reject limit 5;
