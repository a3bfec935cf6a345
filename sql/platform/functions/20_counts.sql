create or replace function add_counts(a jsonb, b jsonb) returns jsonb
language sql immutable as $$
    select coalesce(jsonb_object_agg(key, total), '{}')
    from (select key, sum(value::bigint) as total
          from (select * from jsonb_each(a) union all select * from jsonb_each(b)) as counts group by key) as totals
$$;
