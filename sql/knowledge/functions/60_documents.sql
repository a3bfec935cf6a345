-- A record as it is served, or null if there is none that this reader may see. With `section` or `pages`, its
-- Markdown is that part alone. With `version` or `at`, its Markdown and title are those of that version.
create or replace function get_document(
    head jsonb, id bigint, allowed text[] default null, section text default null, pages text default null,
    version integer default null, at timestamptz default null, key text default null
) returns jsonb
language plpgsql stable security definer set search_path from current as $$
declare
    generation generations := readable_generation(head);
    published publications := visible_record(generation, id, allowed);
    copies jsonb;
    asked earlier_versions;
begin
    if section is not null and pages is not null then
        raise 'Ask for a section or for pages, and not both.' using errcode = 'KH002';
    elsif version is not null and at is not null then
        raise 'Ask for a version or for a time, and not both.' using errcode = 'KH002';
    elsif coalesce(section, pages) is not null and num_nonnulls(version, at) > 0 then
        raise 'A version is read whole: leave out the section or the pages.' using errcode = 'KH002';
    elsif published.record_id is null then
        return null;
    end if;
    select * into asked from versions_of(published.record_id, id, key, allowed) as v
    where case when get_document.version is not null then v.version = get_document.version
               when at is not null then at <@ tstzrange(v.served_from, greatest(v.served_from, coalesce(v.served_until, 'infinity')))
               else v.served_until is null end;
    if not found and num_nonnulls(version, at) > 0 then
        return null;
    end if;
    select coalesce(jsonb_agg(to_jsonb(v) - array['id', 'missing', 'workspaces'] order by v.missing, v.id), '[]')
    into copies from visible_copies(published.record_id, allowed) as v;
    return jsonb_build_object(
        'id', published.record_id,
        'version', asked.version,
        'corrected', case when asked.served_until is null then is_corrected(published.record_id) else asked.corrected end,
        'title', case when asked.served_until is null then copies -> 0 ->> 'title' else asked.title end,
        'markdown', case when section is not null then stretch(published, named_section(published.conversion_id, section))
                         when pages is not null then stretch(published, named_pages(published.conversion_id, pages))
                         else (select c.markdown from conversions c
                               where c.id = case when asked.served_until is null then published.conversion_id
                                                 else asked.conversion_id end) end,
        'workspaces', record_workspaces(published.record_id, allowed),
        'copies', copies,
        'classification', classification_of(published.record_id),
        'entities', entities_of(published.record_id, null),
        'superseded_by', successor(generation, published.record_id, allowed));
exception when undefined_table then
    perform refuse_detached();
end $$;

-- A citation is record-offset-length-digest. What was deleted, withdrawn or is out of bounds is equally gone.
-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
create or replace function resolve_citation(head jsonb, citation text, allowed text[] default null) returns jsonb
language plpgsql stable security definer set search_path from current as $$
declare
    generation generations := readable_generation(head);
    parts text[] := regexp_match(citation, '^([0-9]{1,18})-([0-9]{1,9})-([0-9]{1,5})-([0-9a-f]{12})$');
    published publications := visible_record(generation, parts[1]::bigint, allowed);
    markdown text;
    passage text;
    place integer;
begin
    if parts is null then
        raise 'That is not a citation: pass the `citation` of a search hit as it is.' using errcode = 'KH002';
    elsif published.record_id is null then
        return jsonb_build_object('status', 'gone');
    end if;

    -- The passage lies at its offset in some version of the record, and may have shifted since.
    select cited into passage
    from (select published.conversion_id union all
          select r.conversion_id from record_conversions r where r.record_id = published.record_id) as v (id),
         lateral (select substr(c.markdown, parts[2]::integer + 1, parts[3]::integer)
                  from conversions c where c.id = v.id offset 0) as c (cited)
    where passage_digest(cited) = parts[4] limit 1;
    if passage is null then
        select chunk_passage(c.text, parts[3]::integer) into passage from content_chunks c
        where c.generation = published.generation and c.record_id = published.record_id
          and passage_digest(chunk_passage(c.text, parts[3]::integer)) = parts[4] limit 1;
    end if;
    select c.markdown into markdown from conversions c where c.id = published.conversion_id;
    place := case when substr(markdown, parts[2]::integer + 1, parts[3]::integer) = passage then parts[2]::integer
                  else nullif(strpos(markdown, passage), 0) - 1 end;

    return jsonb_build_object(
               'status', case when place is null then 'changed' else 'found' end,
               'id', published.record_id,
               'superseded_by', successor(generation, published.record_id, allowed))
        || coalesce((select jsonb_build_object('source', v.source, 'key', v.key, 'url', v.url, 'title', v.title)
                     from visible_copies(published.record_id, allowed) as v order by v.missing, v.id limit 1), '{}')
        || coalesce(case when place is null
                         then cited_version(published.record_id, parts[2]::integer, parts[3]::integer, parts[4], allowed) end, '{}')
        || coalesce((select jsonb_build_object('text', passage, 'offset', place, 'headings', c.headings, 'page', c.page)
                     from content_chunks c
                     where c.generation = published.generation and c.record_id = published.record_id
                       and place is not null
                     -- A comment or a rule at the end of a document is in no chunk, so the last one stands for it.
                     order by c.end_offset <= place, abs(c.end_offset - place) limit 1), '{}');
end $$;

-- A record's headings in order, as a JSON array, or null if there is no record that this reader may see.
create or replace function outline(head jsonb, id bigint, allowed text[] default null) returns jsonb
language plpgsql stable security definer set search_path from current as $$
declare
    published publications := visible_record(readable_generation(head), id, allowed);
    stored outlines := outline_of(published.conversion_id);
    page_starts integer[];
    pages jsonb;
begin
    if published.record_id is null then
        return null;
    end if;
    select array_agg(lower(span) order by span), jsonb_agg(page order by span) into page_starts, pages
    from page_spans(published.conversion_id) where not isempty(span);
    return to_jsonb(array(
        select jsonb_build_object('section', number::text, 'level', level, 'title', title, 'characters', "end" - start,
                                  'page', pages -> (nullif(width_bucket(start, page_starts), 0) - 1))
        from unnest(stored.starts, stored.ends, stored.levels, stored.titles)
             with ordinality as heading (start, "end", level, title, number)
        order by number));
end $$;

-- The contexts that a search would give these hits, in this order. It serves a caller that reorders or drops hits.
create or replace function contexts(head jsonb, citations text[], context text, allowed text[] default null)
returns text[] language plpgsql stable security definer set search_path from current set jit = off as $$
declare
    generation generations := readable_generation(head);
    chunks content_chunks[];
begin
    if cardinality(citations) > 200 then
        raise 'Contexts are given for 200 citations at most.' using errcode = 'KH002';
    end if;
    execute format($sql$
        select array(select (select row(c.*)::content_chunks from kh_generations.%I c
                             where record_id = (select (visible_record($1, parts[1]::bigint, $3)).record_id)
                               and start_offset = parts[2]::integer
                               and citation(record_id, start_offset, end_offset, text) = cited limit 1)
                     from unnest($2) with ordinality as given (cited, place),
                          regexp_match(cited, '^([0-9]{1,18})-([0-9]{1,9})-') as parts order by place)
    $sql$, 'content_chunks_' || generation.number) into chunks using generation, citations, allowed;
    return coalesce(contexts_of(generation, chunks, context), array_fill(null::text, array[cardinality(chunks)]));
exception when undefined_table then
    perform refuse_detached();
end $$;
