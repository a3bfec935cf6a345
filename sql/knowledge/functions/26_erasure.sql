-- Whether a file has gone from a name while its record lives on under another. A copy that was there
-- beside it is no sign of a move: the file may only be out of reach, and its name is still its own.
create or replace function has_left(copy source_documents) returns boolean
language sql stable as $$
    select copy.missing_listings > 0 and not copy.excluded and not copy.key_is_url
       and exists (select from kh.source_documents d where d.record_id = copy.record_id and d.missing_listings = 0
                     and (d.arrived_at <= copy.last_seen_at) is not true)
$$;

-- The keys that are a record's own. A name that a file has left may be another file's by now, but an address that
-- redirected to a page is still that page's. A deleted record keeps the keys that it was deleted under.
create or replace function present_keys(record bigint) returns setof bytea
language sql stable as $$
    select key_mark from kh.record_keys k
    where record_id = record
      and coalesce((select bool_or(d.key_is_url or (d.key_mark = k.key_mark and not kh.has_left(d)))
                    from kh.source_documents d where d.record_id = record), was_last)
$$;
