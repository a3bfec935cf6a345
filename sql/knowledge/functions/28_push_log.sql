-- The state of each slot, in a form that another server can take over. A document comes with its original or else with
-- its text. Rows are JSON, so that the schema may move on, but an original may be too large for that.
create or replace function push_entries()
returns table (dataset text, source text, key_mark bytea, written_at timestamptz, released jsonb, document jsonb,
               conversion jsonb, data bytea, segment text, is_outdated boolean, digest text, weight bigint)
language sql stable as $$
    select l.dataset, l.source, l.key_mark, l.written_at, to_jsonb(r),
           case when p.id is not null then
               to_jsonb(jsonb_populate_record(p, '{"data": null}')) || jsonb_build_object('was_served', s.was_served) end,
           to_jsonb(c), p.data, l.segment, l.digest <> state.digest, state.digest,
           2000 + coalesce(octet_length(p.data), c.characters, 0)::bigint
    from kh.push_log l
    left join kh.released_slots r on r.key_mark = l.key_mark
    left join kh.pushed_documents p on (p.key_mark, p.source) = (l.key_mark, l.source)
    left join kh.source_documents d on (d.key_mark, d.source, d.input_hash) = (l.key_mark, l.source, p.input_hash)
    left join kh.conversions c on c.id = coalesce(p.recovered_conversion_id, d.kept_conversion_id) and p.data is null,
    lateral (select p.was_served or (d.served_input = p.input_hash and d.stamp = p.stamp) is true as was_served) as s,
    lateral (select md5(row(r.workspaces, p.stamp, p.workspaces, p.data is null, p.url, p.title, p.author,
                            extract(epoch from p.dated_at), p.metadata, s.was_served, c.content_hash, c.converter,
                            c.member_marks)::text) as digest) as state
$$;
