-- How the reader role adds to the search log, which it can never read.

-- Whether no withdrawal is being applied. If so, none starts before this transaction ends, and so none can miss its rows.
-- All readers wait for a withdrawal, so a caller that leaves its transaction open is cut off.
create or replace function is_between_withdrawals() returns boolean
language sql as $$
    select set_config('idle_in_transaction_session_timeout', '2s', true);
    select pg_try_advisory_xact_lock_shared(hashtextextended('withdrawals', 0))
$$;

-- Stores searches that have been answered. One that a withdrawal has overtaken is left out, since it may name the document.
-- It also clears some expired rows, so that the log ends on time where no night job runs.
create or replace function log_searches(searches jsonb) returns void
language plpgsql security definer set search_path from current set lock_timeout = '100ms' as $$
begin
    if pg_is_in_recovery() or not is_between_withdrawals() then
        return;
    end if;
    perform set_config('synchronous_commit', 'off', true);
    insert into search_log (dataset, logged_at, expires_at, query, hits, notice, is_weak, fingerprint, embedding)
    select s.dataset, now() - s.age, now() - s.age + s.keep, normalize(s.query, nfc), s.hits, s.notice, s.is_weak,
           s.fingerprint, s.embedding::halfvec
    from jsonb_to_recordset(searches) as s (
        dataset text, withdrawals bigint, age interval, keep interval, query text, hits bigint[], notice text,
        is_weak boolean, fingerprint text, embedding real[])
    where s.withdrawals >= (select coalesce(max(number), 0) from withdrawals)
      and s.dataset in (select g.dataset from generations g);
    delete from search_log where ctid = any(array(
        select ctid from search_log where expires_at < now() order by expires_at limit 2000 for update skip locked));
end $$;

-- Marks a cited record as useful or wrong. It gives false alike for one that is gone and one that is out of bounds.
create or replace function mark_hit(head jsonb, citation text, useful boolean, query text, keep interval, allowed text[])
returns boolean language plpgsql security definer set search_path from current set lock_timeout = '1s' as $$
declare
    record bigint;
begin
    if not is_between_withdrawals() then
        raise 'The knowledge server is not ready: a withdrawal is being applied, so try again.' using errcode = 'KH001';
    end if;
    record := resolve_citation(head, citation, allowed) ->> 'id';
    if record is not null then
        insert into search_log (dataset, logged_at, expires_at, query, hits, useful)
        values (head ->> 'dataset', now(), now() + keep, normalize(mark_hit.query, nfc), array[record], mark_hit.useful);
    end if;
    return record is not null;
end $$;
