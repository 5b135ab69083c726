create table t (a varchar2(5 char) default on null 'x' constraint c check (a > '') disable, b list<int>,
  primary key (a) using index tablespace u, foreign key (b) references p (b) on delete cascade rely)
pctfree 0 lob (a) store as securefile (cache) clustering by linear order (a) yes on load
partition by range (a) interval (1) subpartition by list (b) subpartition template (subpartition s values (default))
(partition p values less than (maxvalue));
create iceberg table i within catalog c storage location 'x' partition by (bucket(2, a), day(b)) as select 1;
create table e (a int) organization external (type oracle_loader access parameters (skip 1) location (d:'f'));
alter table t add (c int) modify a null drop column b rename column c to d disable constraint c;
alter table t split partition p at (1) into (partition a, partition b) merge partitions a, b;
alter table t exchange partition for (1) with table s without validation;
alter session set a = 'b'; grant all on t to u; comment on column t.a is 'x'; drop table t purge;
