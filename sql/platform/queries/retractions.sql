-- name: entries
select dataset, source, encode(key_mark, 'hex') as key_mark, is_deletion, workspaces,
       to_jsonb(retracted_at) #>> '{}' as retracted_at
from retractions where retracted_at > coalesce(%(after)s::timestamptz, '-infinity')

-- name: latest
select retracted_at from retractions order by retracted_at desc limit 1

-- name: keep
insert into retractions as r
select dataset, source, decode(key_mark, 'hex'), is_deletion, workspaces, retracted_at
from jsonb_to_recordset(%(retractions)s)
     as (dataset text, source text, key_mark text, is_deletion boolean, workspaces text[], retracted_at timestamptz)
on conflict (key_mark, source, is_deletion) do update
set workspaces = excluded.workspaces, retracted_at = excluded.retracted_at where r.retracted_at < excluded.retracted_at
