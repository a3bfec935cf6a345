-- The archive holds curators' decisions in a few bundles, since one command may make thousands.
create or replace function bundle_of(digest bytea) returns integer
language sql immutable parallel safe as $$
    select get_byte(digest, 0) % 32
$$;

create or replace function bundle_of(record bigint) returns integer
language sql immutable parallel safe as $$
    select (record % 32)::integer
$$;
