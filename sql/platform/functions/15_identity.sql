-- The catalog's `identity`, for a server that has no kh.yaml.
create or replace function identity_settings() returns jsonb
language sql stable security definer set search_path from current as $$
    select content -> 'identity' from catalog_versions order by number desc limit 1
$$;
