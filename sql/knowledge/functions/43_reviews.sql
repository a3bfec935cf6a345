-- Owners, review dates and expiry. Triggers keep review_dates in step with the copies, the settings and the reviews.

-- How a review knows a text. It is as secret as the content mark, and also tells apart texts that differ in title.
create or replace function text_mark(content_mark bytea, content_hash bytea) returns bytea
language sql immutable parallel safe as $$
    select sha256(content_mark || content_hash)
$$;

-- What metadata says about reviews, with any spelling of a field's name. `updated` has the dates of earlier ones.
create or replace function review_fields(metadata jsonb)
returns table (owner text, review_by text, expires text, updated text[])
language sql immutable parallel safe as $$
    select max(value) filter (where name in ('owner', 'owners')), max(value) filter (where name = 'reviewby'),
           max(value) filter (where name = 'expires'),
           array_agg(value) filter (where name in ('updated', 'lastupdated', 'lastmod', 'reviewed', 'lastreviewed'))
    from (select translate(lower(key), '_- ', ''),
                 nullif(btrim(left(case jsonb_typeof(value)
                     when 'array' then array_to_string(array(select jsonb_array_elements_text(value)), ', ')
                     when 'object' then coalesce(value ->> 'name', value::text)
                     else value #>> '{}' end, 200)), '')
          from jsonb_each(metadata)) as fields (name, value)
$$;

create or replace function date_problem(field text, written text, readings timestamptz[], taken text) returns text
language sql immutable parallel safe as $$
    select case cardinality(readings)
        when 0 then field || ' is not a date: ' || written
        when 2 then field || ' could be two days, so the ' || taken || ' is taken: ' || written end
$$;

-- Of two readings of a date, the one is taken that hides nothing too soon and reminds no one too late.
-- `offset 0` keeps a subquery apart, so that its values are worked out once and not at each use.
create or replace function schedule_reviews(records bigint[]) returns void
language plpgsql set search_path from current set plan_cache_mode = force_custom_plan set jit = off
set timezone = 'UTC' as $$
begin
    if records = '{}' then
        return;
    end if;
    delete from review_dates where record_id = any(records);
    insert into review_dates
    select d.id, d.record_id, d.dataset, d.source, c.mark, copies.is_alone, coalesce(said.owner, rule.owner), asked.day,
           unless_never(case when asked.moment is not null and not is_met then asked.moment
                             else greatest(first_date, copies.edited_at, done.latest) + rule.every end),
           unless_never(dates.expires[cardinality(dates.expires)]),
           nullif(concat_ws('; ', date_problem('review_by', said.review_by, dates.review_by, 'earlier'),
                            date_problem('expires', said.expires, dates.expires, 'later')), ''),
           shown_key(d.key), d.conversion_id
    from source_documents d
    join sources s on (s.dataset, s.name) = (d.dataset, d.source) and s.review is not null,
    lateral (select text_mark(content_mark, content_hash) as mark, metadata, dated_at, created_at
             from conversions where id = d.conversion_id offset 0) as c,
    -- The copies of a record have one text, so an edit of any is a review of all.
    lateral (select count(*) = 1 as is_alone, max(edited_at) as edited_at,
                    max(edited_at) filter (where not rescheduled) as edited_while_it_asked
             from source_documents where record_id = d.record_id) as copies,
    lateral (select value ->> 'owner' as owner, (value ->> 'every')::interval as every from jsonb_each(s.review)
             where key = '' or starts_with(shown_key(d.key) || '/', key || '/') order by length(key) desc limit 1) as rule,
    review_fields(copy_metadata(c.metadata, d.metadata)) as said,
    -- A file's time says only when it was copied here, so the dates that a document gives itself come first.
    lateral (select typed_deadlines(said.review_by) as review_by, typed_deadlines(said.expires) as expires,
                    coalesce(greatest(coalesce(d.corrected_date, d.dated_at, c.dated_at),
                                      (select max(unless_never((typed_deadlines(written))[1]))
                                       from unnest(said.updated) as written)),
                             last_change(d, c.created_at)) as first_date offset 0) as dates,
    lateral (select dates.review_by[1], unless_never(dates.review_by[1])::date) as asked (moment, day),
    lateral (select max(r.reviewed_at) as latest,
                    (bool_or(asked.day = any(r.met)) or copies.edited_while_it_asked > asked.moment) is true as is_met
             from reviews r where r.text_mark = c.mark) as done
    where d.record_id = any(records) and not d.excluded
    on conflict do nothing;
end $$;

-- An edit counts as a review, but not as the one that it asks for itself.
create or replace function note_the_edit() returns trigger
language plpgsql as $$
begin
    if kh.is_edit(old.conversion_id, new.conversion_id) then
        new.edited_at := now();
        new.rescheduled := (select count(distinct array[review_by]) > 1
                            from kh.conversions c, kh.review_fields(c.metadata)
                            where c.id in (old.conversion_id, new.conversion_id));
    end if;
    -- The last review goes on to the next text, which may be the same words from a new converter.
    insert into kh.reviews
    select r.dataset, kh.text_mark(n.content_mark, n.content_hash), r.reviewed_at, r.reviewed_by, r.met
    from kh.conversions o, kh.conversions n, kh.reviews r
    where o.id = old.conversion_id and n.id = new.conversion_id and r.text_mark = kh.text_mark(o.content_mark, o.content_hash)
    order by r.reviewed_at desc limit 1
    on conflict do nothing;
    return new;
end $$;

create or replace function schedule_updated_copies() returns trigger
language plpgsql set enable_nestloop = off set jit = off as $$
begin
    if exists (select from kh.sources where review is not null) then
        perform kh.schedule_reviews(array(
            select distinct unnest(array[o.record_id, n.record_id]) from earlier o join later n using (id)
            where (o.record_id, o.conversion_id, o.key, o.metadata, o.dated_at, o.corrected_date, o.edited_at, o.excluded)
                  is distinct from
                  (n.record_id, n.conversion_id, n.key, n.metadata, n.dated_at, n.corrected_date, n.edited_at, n.excluded)
              and coalesce(o.conversion_id, n.conversion_id) is not null));
    end if;
    return null;
end $$;

create or replace function schedule_touched_copies() returns trigger
language plpgsql as $$
begin
    -- A dataset's sources are dropped in the same statement as its copies.
    if exists (select from kh.sources where review is not null) or exists (select from kh.review_dates) then
        perform kh.schedule_reviews(array(select distinct record_id from touched where conversion_id is not null));
    end if;
    return null;
end $$;

create or replace function schedule_reviewed_texts() returns trigger
language plpgsql as $$
begin
    perform kh.schedule_reviews(array(select record_id from kh.review_dates
                                      where text_mark = any(array(select text_mark from touched))));
    return null;
end $$;

create or replace function schedule_source() returns trigger
language plpgsql as $$
begin
    perform kh.schedule_reviews(array(select record_id from kh.source_documents
                                      where (dataset, source) = (new.dataset, new.name) and conversion_id is not null));
    return null;
end $$;

create or replace trigger edits_are_reviews before update of conversion_id on source_documents for each row
    when (new.conversion_id <> old.conversion_id) execute function note_the_edit();
create or replace trigger updated_copies_are_scheduled after update on source_documents
    referencing old table as earlier new table as later for each statement execute function schedule_updated_copies();
create or replace trigger inserted_copies_are_scheduled after insert on source_documents
    referencing new table as touched for each statement execute function schedule_touched_copies();
create or replace trigger deleted_copies_are_scheduled after delete on source_documents
    referencing old table as touched for each statement execute function schedule_touched_copies();
create or replace trigger reviewed_texts_are_scheduled after insert on reviews
    referencing new table as touched for each statement execute function schedule_reviewed_texts();
create or replace trigger new_sources_are_scheduled after insert on sources for each row
    when (new.review is not null) execute function schedule_source();
create or replace trigger changed_sources_are_scheduled after update of review on sources for each row
    when (new.review is distinct from old.review) execute function schedule_source();

-- Whether a copy of a record that these workspaces may see is overdue. Null is no limit.
create or replace function is_overdue(record bigint, workspaces text[]) returns boolean
language plpgsql stable as $$
begin
    return exists (select from kh.review_dates r
                   where r.record_id = record and r.due_at < now()
                     and (r.is_alone or r.document_id in (select id from kh.visible_copies(record, workspaces))));
end $$;

-- The records of which every copy that these workspaces may see has expired. So a date that one source gives a text
-- takes nothing from the readers of another. `offset 0` has each record's copies looked up by their index.
create or replace function expired(dataset text, workspaces text[]) returns bigint[]
language plpgsql stable as $$
begin
    return array(select r.record_id from kh.review_dates r
                 where r.dataset = expired.dataset and r.expires_at < now()
                   and (r.is_alone or not exists (
                       select from kh.source_documents d
                       where d.record_id = r.record_id and d.conversion_id is not null and not d.excluded
                         and (expired.workspaces is null or (kh.open_to(d) || d.shared_links) && expired.workspaces)
                         and ((select e.expires_at from kh.review_dates e where e.document_id = d.id) < now()) is not true
                       offset 0)));
end $$;

-- Whether a name is that of the owner, or of one of several. Null is anyone's, and the empty name no one's.
create or replace function is_owned_by(owner text, name text) returns boolean
language sql immutable parallel safe as $$
    select name is null or lower(name collate "default") = any(lower(coalesce(owner, '') collate "default")
                                                               || string_to_array(lower(owner collate "default"), ', '))
$$;

create or replace function review_state(due_at timestamptz, expires_at timestamptz) returns text
language sql stable as $$
    select case when expires_at < now() then 'expired' when due_at < now() then 'overdue' else 'current' end
$$;

-- The records of a source and an owner, or of any where those are null, each under its copy that is due first.
-- One that has been superseded in all its workspaces is no longer looked after.
create or replace function reviewed_records(of_source text, of_owner text) returns setof review_dates
language sql stable as $$
    with asked as not materialized (
        select * from kh.review_dates where (of_source is null or source = of_source) and kh.is_owned_by(owner, of_owner)
    )
    select * from asked r
    where record_id not in (select older from kh.near_duplicates n
                            where state = 'confirmed' and not exists (
                                select workspace from kh.content_item_workspaces where record_id = n.older
                                except select workspace from kh.content_item_workspaces where record_id = n.newer))
      and (is_alone or document_id = (select document_id from asked where record_id = r.record_id
                                      order by (expires_at < now()) is true, due_at, document_id limit 1))
$$;

-- The archive holds a dataset's reviews in a few bundles. A bundle's name changes with whatever is in it.
create or replace view review_bundles as
select dataset, bundle_of(text_mark) as bundle,
       bundle_of(text_mark) || '-' || md5(concat_ws(' ', dataset, sum(hash_record_extended((text_mark, reviewed_at), 0)))) as name
from reviews group by dataset, bundle_of(text_mark);
