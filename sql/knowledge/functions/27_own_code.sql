-- Whether a document was listed under transforms.
create or replace function is_transformed(document source_documents) returns boolean
language sql immutable as $$
    select strpos(document.converter, ' transforms=') > 0
$$;

-- Whether a document's listed input has been converted or skipped, and so is not needed again.
create or replace function is_converted(document source_documents) returns boolean
language sql immutable as $$
    select document.missing_listings < 2
       and case when document.todo is null then document.failed_stage is null else document.todo = 'publish' end
$$;

-- Whether no listing has yet met a put's key, or the page that its link leads to.
create or replace function is_unlisted(put pushed_documents) returns boolean
language sql stable as $$
    select not exists (
        select from kh.source_documents d
        where d.key_mark = any(put.key_mark || array(select to_mark from kh.redirects where from_mark = put.key_mark))
          and d.source = put.source)
$$;

create or replace function used_conversions(in_dataset text) returns setof bigint
language sql stable as $$
    select id
    from (select unnest(array[conversion_id, next_conversion_id, kept_conversion_id]) as id
          from kh.source_documents where dataset = in_dataset) as referenced
    where id is not null
    union select conversion_id from kh.publications
    union select recovered_conversion_id from kh.pushed_documents where recovered_conversion_id is not null
    union select conversion_id from kh.form_templates
    union select conversion_id from kh.corrections where conversion_id is not null
$$;

-- Stored bytes as text, or null if they are a file or are sealed.
create or replace function as_text(data bytea) returns text
language plpgsql immutable strict as $$
begin
    return convert_from(data, 'UTF8');
exception when data_exception then
    return null;
end $$;

create or replace function forget_blocked_pushes() returns trigger
language plpgsql as $$
begin
    with erased as (
        delete from kh.pushed_documents where key_mark = new.mark or input_mark = new.mark or place_mark = new.mark
        returning key_mark, source
    )
    update kh.push_log set segment = null
    where key_mark = any(array(select key_mark from erased)) and (key_mark, source) in (table erased);
    return null;
end $$;

create or replace trigger blocked_pushes_go after insert on blocked_marks
    for each row execute function forget_blocked_pushes();

create or replace function release_slots() returns trigger
language plpgsql as $$
begin
    insert into kh.released_slots as r
    select key_mark, coalesce(given_mark, key_mark), place_mark, coalesce(nullif(workspaces, '{}'), '{""}')
    from released where not is_page
    on conflict (key_mark) do update set workspaces = r.workspaces || kh.apart_from(excluded.workspaces, r.workspaces);
    return null;
end $$;

create or replace trigger deleted_pushes_release_slots after delete on pushed_documents
    referencing old table as released for each statement execute function release_slots();

-- A poll gives a forgotten entry its original again only if the entry has been edited.
create or replace function stay_forgotten() returns trigger
language plpgsql as $$
begin
    if new.input_hash <> old.input_hash then
        new.forgotten_size := null;
        new.forgotten_title := null;
    else
        new.html := '';
        new.summary := '';
        new.title := old.title;
        new.author := old.author;
        new.categories := old.categories;
        new.judged_by := old.judged_by;
    end if;
    return new;
end $$;

create or replace trigger entries_stay_forgotten before update of input_hash on feed_articles
    for each row when (old.forgotten_title is not null) execute function stay_forgotten();
