-- What was worked out from a record's text goes with that text, in the same transaction.
-- Labels quote nothing, so they keep an edited record within search's filters until it is classified again.
create or replace function forget_derived() returns trigger
language plpgsql as $$
begin
    delete from kh.duplicate_scans where record_id = old.id;
    delete from kh.backlogs where record_id = old.id;
    delete from kh.enrichments where record_id = old.id;
    delete from kh.q_a_extractions where record_id = old.id;
    delete from kh.entity_mentions where record_id = old.id;
    if new.conversion_id is null then
        delete from kh.enrichment_replies where record_id = old.id;
    end if;
    return null;
end $$;

create or replace trigger forget_derived after update of conversion_id on content_items
for each row when (old.conversion_id is not null and old.conversion_id is distinct from new.conversion_id)
execute function forget_derived();
