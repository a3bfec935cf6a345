-- The workspaces that mirrored permissions give to a person who has these names: the names that some document is shared
-- with, and the person's groups. Where several sources have read one group, the latest reading holds.
create or replace function mirrored_workspaces(names text[]) returns setof text
language sql stable security definer set search_path from current set jit = off as $$
    select name from unnest(names) as name
    where exists (select from content_item_workspaces w
                  where w.dataset = any(array(select distinct dataset from sources)) and w.workspace = name)
    union
    select g.name from source_groups g
    where g.members && names and g.expires_at > now()
      and not exists (select from source_groups later
                      where later.name = g.name and later.read_at > g.read_at and later.problem is null)
$$;
