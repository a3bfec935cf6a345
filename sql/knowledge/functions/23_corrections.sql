-- Corrections. A copy keeps its own conversion, and this trigger says beside it what is served in its place. So moves,
-- the brake and withdrawals go on seeing the original.

create or replace function united(one bytea[], other bytea[]) returns bytea[]
language sql immutable parallel safe as $$
    select array(select distinct each from unnest(one || other) as each where each is not null order by 1)
$$;

create or replace function transforms_of(converter text) returns text
language sql immutable parallel safe as $$
    select substring(converter from ' transforms=[^/]*/')
$$;

-- The input, with the title and the transforms that were applied to it. No converter changes this.
create or replace function original_input(converted conversions) returns bytea
language sql stable as $$
    select sha256(converted.input_hash
                  || convert_to(coalesce(substring(converted.converter from ' (?:title|transforms)=.*'), ''), 'UTF8'))
$$;

-- What makes a conversion one of the same original. Equal text alone does not: two scans may convert to the same few
-- words, and the correction of one would give its text to the readers of the other.
create or replace function original_keys(converted conversions) returns bytea[]
language sql stable as $$
    select array[kh.original_input(converted), sha256(converted.input_hash || converted.content_hash)]
$$;

-- A quick test, which spares nearly every copy the look-ups below. It is in PL/pgSQL so that its plan is kept.
create or replace function may_be_corrected(conversion bigint, own uuid) returns boolean
language plpgsql stable as $$
begin
    return own is not null or exists (select from kh.corrections
                                      where marks @> array[(select input_mark from kh.conversions where id = conversion)]);
end $$;

-- The latest decision on a conversion's original. A copy also keeps its own when it is saved again with the same words.
create or replace function decision_on(conversion bigint, own uuid) returns corrections
language sql stable as $$
    select k
    from kh.conversions c,
         lateral (select * from kh.corrections where originals && kh.original_keys(c) and dataset = c.dataset
                  union all
                  select * from kh.corrections where id = own and c.content_hash = any(originals)) as found
    join kh.corrections k on k.id = found.id
    where c.id = conversion order by k.decided_at desc, k.id limit 1
$$;

create or replace function corrects(decision corrections) returns boolean
language sql immutable as $$
    select num_nonnulls(decision.conversion_id, decision.title, decision.dated_at) > 0
$$;

-- The correction that holds for a conversion. One that its transforms have not seen may hold what they remove.
create or replace function correction_of(conversion bigint, own uuid) returns corrections
language plpgsql stable as $$
declare
    decision kh.corrections := kh.decision_on(conversion, own);
begin
    if kh.corrects(decision) and (select coalesce(kh.transforms_of(converter) = coalesce(decision.transforms, ''), true)
                                  from kh.conversions where id = conversion) then
        return decision;
    end if;
    return null;
end $$;

-- What the copies of one record have in common. A corrected copy is a copy only of those with the same correction.
create or replace function served_content(conversion bigint, own uuid) returns bytea
language sql stable as $$
    select case when k.id is null then c.content_hash
                else sha256(uuid_send(k.id) || case when k.conversion_id is null then c.content_hash else '' end) end
    from kh.conversions c, kh.correction_of(conversion, own) as k where c.id = conversion
$$;

-- Has a correction know its original in one more form, so that it holds through any number of new converters.
create or replace function learn_original(correction uuid, conversion bigint) returns void
language sql as $$
    update kh.corrections k
    set originals = kh.united(k.originals, kh.original_keys(c) || c.content_hash),
        marks = kh.united(k.marks, array[c.input_mark, c.content_mark, c.original_mark]),
        member_marks = kh.united(k.member_marks, c.member_marks)
    from kh.conversions c
    where k.id = correction and c.id = conversion and not k.originals @> kh.original_keys(c)
$$;

create or replace function follow_corrections() returns trigger
language plpgsql as $$
declare
    holding kh.corrections;
begin
    if not kh.may_be_corrected(new.conversion_id, coalesce(new.correction_id, old.correction_id)) then
        return new;
    end if;
    holding := kh.correction_of(new.conversion_id, new.correction_id);
    new.corrected_conversion_id := holding.conversion_id;
    new.corrected_title := holding.title;
    new.corrected_date := holding.dated_at;
    if holding.id is not null then
        new.correction_id := holding.id;
        new.lapsed_at := null;
        perform kh.learn_original(holding.id, new.conversion_id);
        insert into kh.record_conversions select new.record_id, holding.conversion_id where holding.conversion_id is not null
        on conflict do nothing;
    elsif new.correction_id is null
          or (select not kh.corrects(k) or (select content_hash from kh.conversions where id = new.conversion_id) = any(reviewed)
              from kh.corrections k where k.id = new.correction_id) then
        new.correction_id := null;
        new.lapsed_at := null;
    else
        new.lapsed_at := coalesce(new.lapsed_at, now());
    end if;
    return new;
end $$;

-- To have a copy look again, set its `correction_id` to itself.
create or replace trigger corrections_follow_the_text before update of conversion_id, correction_id on source_documents
    for each row execute function follow_corrections();

create or replace function is_corrected(record bigint) returns boolean
language sql stable as $$
    select exists (select from kh.source_documents d
                   where d.record_id = record and d.correction_id is not null and d.lapsed_at is null)
$$;

-- A correction as the archive holds it: with its text, and with nothing that only this server knows it by.
create or replace function correction_state(correction corrections) returns jsonb
language sql stable set timezone = 'UTC' set bytea_output = 'hex' as $$
    select to_jsonb(correction) - array['conversion_id', 'unused_since']
           || jsonb_build_object('conversion', (select to_jsonb(c) - array['id', 'created_at', 'unused_since']
                                                from kh.conversions c where c.id = correction.conversion_id))
$$;

-- The name of that state in the archive. Any change gives another.
create or replace function correction_name(correction corrections) returns text
language sql stable set bytea_output = 'hex' as $$
    select correction.id || '-' || left(encode(sha256(convert_to(
        (extract(epoch from correction.decided_at), correction.originals, correction.reviewed)::text, 'UTF8')), 'hex'), 16)
$$;
