-- Reading a record's versions. A reader sees an earlier one only in a workspace that held it then and holds the record now.

-- The earlier versions of a copy that a reader may see.
create or replace function visible_versions(copy source_documents, allowed text[]) returns setof earlier_versions
language sql stable as $$
    select * from kh.earlier_versions v
    where v.document_id = copy.id and (allowed is null or v.workspaces && (select kh.record_workspaces(copy.record_id, allowed)))
$$;

-- The copies whose versions a reader may be shown.
create or replace function held_copies(record bigint, allowed text[]) returns setof source_documents
language sql stable as $$
    select * from kh.source_documents d
    where d.record_id = record and d.conversion_id is not null and not d.excluded
      and (allowed is null or (kh.open_to(d) || d.shared_links) && (select kh.record_workspaces(record, allowed)))
$$;

-- The versions of a record, the present one last. Copies that have become one record each have a past of their own. It
-- is that of the copy with the key, or else of the one that had the number, or else of the earliest.
create or replace function versions_of(record bigint, number bigint, key text, allowed text[])
returns setof earlier_versions language plpgsql stable as $$
declare
    chosen source_documents;
    present earlier_versions;
begin
    select d.* into chosen from held_copies(record, allowed) as d
    order by (shown_key(d.key) = versions_of.key and exists (select from visible_versions(d, allowed))) is true desc,
             exists (select from visible_versions(d, allowed) as v where v.record_id = number) desc, d.id
    limit 1;
    if found then
        present := present_version(chosen);
        present.served_until := null;
        return query select * from visible_versions(chosen, allowed) order by version;
        return next present;
    end if;
end $$;

-- A record's versions, oldest first, as a JSON array, or null if there is no record that this reader may see.
create or replace function list_versions(head jsonb, id bigint, allowed text[] default null, key text default null)
returns jsonb language plpgsql stable security definer set search_path from current set jit = off as $$
declare
    published publications := visible_record(readable_generation(head), id, allowed);
begin
    if published.record_id is null then
        return null;
    end if;
    return to_jsonb(array(
        select jsonb_build_object(
                   'version', version, 'served_from', served_from, 'served_until', served_until, 'title', title,
                   'characters', (select characters from conversions c where c.id = v.conversion_id), 'corrected', corrected)
        from versions_of(published.record_id, list_versions.id, key, allowed) as v order by version));
end $$;

-- The text that a citation was made of, with the latest version that had it there, if the reader may see one.
-- `offset 0` keeps a subquery apart, so that each text is read once, and no further than to the first match.
create or replace function cited_version(record bigint, start_offset integer, characters integer, digest text, allowed text[])
returns jsonb language sql stable as $$
    select jsonb_build_object('cited_text', passage, 'cited_version', version)
    from (select v.version, v.conversion_id from kh.held_copies(record, allowed) as d, kh.visible_versions(d, allowed) as v
          order by v.served_until desc offset 0) as v,
         lateral (select substr(c.markdown, start_offset + 1, cited_version.characters)
                  from kh.conversions c where c.id = v.conversion_id offset 0) as c (passage)
    where kh.passage_digest(passage) = digest limit 1
$$;
