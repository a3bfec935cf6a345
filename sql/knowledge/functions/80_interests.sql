-- Interests. A match grants a feed's entry to its workspace, and these triggers take that back with the match.

-- The workspaces that hold a copy.
create or replace function holders(copy source_documents) returns text[]
language sql stable as $$
    select kh.apart_from(kh.open_to(copy), array(select workspace from kh.unlinks u where u.record_id = copy.record_id))
$$;

-- The entry that a feed's document was listed from.
create or replace function article_of(copy source_documents) returns bigint
language sql immutable parallel safe as $$
    select case when length(copy.location) = 8 then ('x' || encode(copy.location, 'hex'))::bit(64)::bigint end
$$;

-- The mark of the text that a copy serves, which is its correction's if it has one.
create or replace function served_mark(copy source_documents) returns bytea
language sql stable as $$
    select content_mark from kh.conversions where id = coalesce(copy.corrected_conversion_id, copy.conversion_id)
$$;

-- What that text was made from. It stays the same when a file is only converted again.
create or replace function served_origin(copy source_documents) returns bytea
language sql stable as $$
    select case when copy.corrected_conversion_id is null then copy.served_input else kh.served_mark(copy) end
$$;

-- What a reader quotes with a mark, to say which text they saw.
create or replace function shown_version(copy source_documents) returns text
language sql stable as $$
    select left(encode(kh.served_mark(copy), 'hex'), 16)
$$;

-- An interest sees all of a feed that it names, and of any other source only what its workspace holds.
create or replace function sees(interest interests, copy source_documents) returns boolean
language sql stable as $$
    select copy.dataset = interest.dataset and copy.conversion_id is not null and not copy.excluded
       and (copy.source = any(interest.feeds)
            or (copy.source = any(interest.sources) and interest.workspace = any(kh.holders(copy))))
$$;

-- Gives documents the workspaces of the interests that they pass. A loss is noted, so that no restore undoes it.
create or replace function regrant(documents bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    if documents = '{}' then
        return;
    end if;
    with differing as materialized (
        select d.id, d.by_interest as earlier, wanted, d.workspaces, d.source, d.key_mark, d.input_mark
        from source_documents d,
             lateral (select array(select distinct i.workspace
                                   from interest_matches m join interests i on i.id = m.interest_id
                                   where m.document_id = d.id and m.passes and d.source = any(i.feeds) order by 1)
                      offset 0) as w (wanted)
        where d.id = any(documents) and d.by_interest <> wanted
    ), noted as (
        insert into narrowings (document_id, workspace, source, key_mark, input_mark)
        select id, unnest(apart_from(earlier, wanted || workspaces)), source, key_mark, input_mark
        from differing where earlier <> '{}'
        on conflict (document_id, workspace) do update set narrowed_at = now(), is_shared = false
    )
    update source_documents d set by_interest = wanted from differing where d.id = differing.id and d.id = any(documents);
end $$;

create or replace function regrant_unmatched() returns trigger
language plpgsql as $$
begin
    perform kh.regrant(array(select distinct document_id from gone where passes));
    return null;
end $$;

create or replace trigger lost_matches_regrant after delete on interest_matches
    referencing old table as gone for each statement execute function regrant_unmatched();

-- Has documents scored against some interests, or with null against all.
create or replace function queue_for_scoring(documents bigint[], wanted bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    insert into interest_backlog as b
    select id, dataset, wanted from source_documents
    where id = any(documents) and conversion_id is not null and not excluded
      and (dataset, source) in (select dataset, unnest(sources) from interests)
    on conflict (document_id) do update
    set interests = case when wanted is not null and b.interests is not null
                         then array(select distinct unnest(b.interests || wanted)) end;
end $$;

-- A new text has passed nothing yet, so it reaches no workspace by the old one's match.
create or replace function matches_follow_copies() returns trigger
language plpgsql set search_path from current set enable_nestloop = off set jit = off as $$
declare
    changed bigint[];
    outdated bigint[];
    corrected bigint[];
begin
    if not exists (select from interests) then
        return null;
    end if;
    select array_agg(id),
           array_agg(id) filter (where o.conversion_id is not null and (
               n.excluded or (select content_hash from conversions c where c.id = o.conversion_id)
                             is distinct from (select content_hash from conversions c where c.id = n.conversion_id))),
           array_agg(id) filter (
               where (o.corrected_conversion_id, o.corrected_title) is distinct from (n.corrected_conversion_id, n.corrected_title))
    into changed, outdated, corrected
    from earlier o join later n using (id)
    where coalesce(o.conversion_id, n.conversion_id) is not null
      and (o.record_id, o.conversion_id, o.corrected_conversion_id, o.corrected_title, o.excluded, o.served_workspaces,
           o.withheld, o.linked)
          is distinct from
          (n.record_id, n.conversion_id, n.corrected_conversion_id, n.corrected_title, n.excluded, n.served_workspaces,
           n.withheld, n.linked);
    -- The chat model's reason may quote what a correction took out.
    if corrected is not null then
        update interest_matches set was_asked = false, reason = null where document_id = any(corrected) and was_asked;
    end if;
    if outdated is not null then
        perform forget_matches(outdated);
    end if;
    if changed is not null then
        perform queue_for_scoring(changed, null);
    end if;
    return null;
end $$;

-- Apart from the trigger, whose ban on nested loops would have it read every match.
create or replace function forget_matches(documents bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set enable_nestloop = on as $$
begin
    delete from interest_matches where document_id = any(documents);
end $$;

create or replace function matches_follow_unlinks() returns trigger
language plpgsql as $$
begin
    perform kh.queue_for_scoring(
        array(select id from kh.source_documents where record_id = any(array(select record_id from touched))), null);
    return null;
end $$;

create or replace trigger updated_copies_are_matched after update on source_documents
    referencing old table as earlier new table as later for each statement execute function matches_follow_copies();
create or replace trigger new_unlinks_are_matched after insert on unlinks
    referencing new table as touched for each statement execute function matches_follow_unlinks();
create or replace trigger lifted_unlinks_are_matched after delete on unlinks
    referencing old table as touched for each statement execute function matches_follow_unlinks();

-- The last mark on each document that an interest sees. A mark holds for every copy of its record.
create or replace function marked_documents(in_dataset text)
returns table (interest_id bigint, document_id bigint, relevant boolean)
language sql stable as $$
    select distinct on (i.id, d.id) i.id, d.id, m.relevant
    from kh.interest_marks m
    join kh.interests i on (i.dataset, i.workspace, i.name) = (m.dataset, m.workspace, m.interest),
         lateral (select * from kh.source_documents d
                  where d.record_id = any(array(
                      select coalesce(merged_into, id) from kh.content_items where id = m.record_id
                      union select record_id from kh.source_documents
                      where dataset = m.dataset
                        and key_mark in (m.key_mark, (select to_mark from kh.redirects where from_mark = m.key_mark))))
                    and kh.sees(i, d) offset 0) as d
    where m.dataset = in_dataset
    order by i.id, d.id, m.marked_at desc
$$;

-- The entries that `keep` has left out, and that a reader wants.
create or replace function wanted_entries(in_dataset text) returns setof feed_articles
language sql stable as $$
    select a.* from kh.interest_marks m
    join kh.interests i on (i.dataset, i.workspace, i.name) = (m.dataset, m.workspace, m.interest)
    join kh.feed_articles a on (a.key_mark, a.dataset) = (m.key_mark, m.dataset) and a.source = any(i.feeds)
    where m.dataset = in_dataset and m.relevant and a.left_out is not null
$$;

-- Lets the marks overrule the scores, and gives the documents for which that changed anything.
create or replace function apply_marks(in_dataset text) returns bigint[]
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off as $$
declare
    changed bigint[];
begin
    with wanted as materialized (
        select * from marked_documents(in_dataset) where relevant is not null
    ), lifted as (
        update interest_matches m set mark = null
        where mark is not null and interest_id in (select id from interests where dataset = in_dataset)
          and (interest_id, document_id) not in (select interest_id, document_id from wanted)
        returning document_id
    ), placed as (
        insert into interest_matches as m (interest_id, document_id, mark) table wanted
        on conflict (document_id, interest_id) do update set mark = excluded.mark
            where m.mark is distinct from excluded.mark
        returning document_id
    )
    select array(table lifted union table placed) into changed;
    perform regrant(changed);
    update feed_articles set judged_by = null where id = any(array(select id from wanted_entries(in_dataset)));
    return changed;
end $$;
