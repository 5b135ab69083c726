set serveroutput on define & escape on
whenever sqlerror exit failure rollback
define d = 'x'
column a new_value b
var n number
@@file &1 "a b"
exec p(&&d., -
  2); prompt done
create or replace function f(a in out t.a%type) return int is
  type r is record (a int); type l is table of r index by pls_integer; cursor c is select 1;
  e exception; pragma exception_init(e, -1);
begin
  <<o>> for i in 1 .. 2 loop exit o when c%found; end loop;
  open c; fetch c bulk collect into x limit 1; close c;
  forall i in indices of x insert into t values x(i);
  if a then x(1).a := 2 ** 2; else case a when 1 then execute immediate 'x' into a using out b; end case; end if;
exception when e then raise; when others then return 1;
end;
/
