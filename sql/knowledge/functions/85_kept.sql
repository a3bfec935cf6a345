-- Notes which kinds of kept rows have changed. Each trigger names its kind's folder in kh_core/archive/kept.py.

create or replace function note_kept_change() returns trigger
language plpgsql as $$
begin
    insert into kh.kept_changes values (tg_argv[0]) on conflict do nothing;
    return null;
end $$;

create or replace trigger changes_are_kept after insert or update or delete on corrections
    for each row execute function note_kept_change('corrections');
create or replace trigger changes_are_kept after insert or update or delete on reviews
    for each row execute function note_kept_change('reviews');
create or replace trigger changes_are_kept after insert or update or delete on pair_decisions
    for each row execute function note_kept_change('answers');
create or replace trigger changes_are_kept after insert or update or delete on interest_marks
    for each row execute function note_kept_change('marks');
create or replace trigger changes_are_kept after insert or update or delete on digests
    for each row execute function note_kept_change('digests');
create or replace trigger changes_are_kept after insert or update or delete on decision_log
    for each row execute function note_kept_change('decisions');

-- Only the pairs that someone has decided on are kept.
create or replace trigger new_decisions_are_kept after insert or update on near_duplicates
    for each row when (new.decided_at is not null) execute function note_kept_change('duplicates');
create or replace trigger lost_decisions_are_kept after update or delete on near_duplicates
    for each row when (old.decided_at is not null) execute function note_kept_change('duplicates');

create or replace view decision_log_bundles as
select dataset, bundle_of(uuid_send(id)) as bundle,
       bundle_of(uuid_send(id)) || '-' || md5(concat_ws(' ', dataset, sum(hash_record_extended((id, has_ended), 0)))) as name
from decision_log group by dataset, bundle_of(uuid_send(id));
