-- What lies under a withdrawn page loses that page's title from its key at once. Later listings give it the same key.
create or replace function unname_parents() returns trigger
language plpgsql set search_path from current as $$
declare
    parent record;
begin
    for parent in
        select dataset, source, regexp_replace(shown_key(key), '[.][^.]*$', '/') as folder from source_documents
        where key_mark = any(array(select mark from blocked)) and position('"is_parent": true' in location) > 0
        order by length(shown_key(key)) desc
    loop
        update source_documents
        set key = regexp_replace(parent.folder, '[^/]*/$', '(withdrawn)') || substr(key, length(parent.folder))
        where (dataset, source) = (parent.dataset, parent.source) and key ^@ parent.folder;
    end loop;
    return null;
end $$;

create or replace trigger withdrawn_parents_lose_their_names after insert on blocked_marks
    referencing new table as blocked for each statement execute function unname_parents();
