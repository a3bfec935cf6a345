-- The library of questions and answers.

-- A record with a new text is looked through again. One with no text loses its pairs in the same transaction.
create or replace function pairs_follow_updates() returns trigger
language plpgsql set enable_nestloop = off set jit = off as $$
declare
    changed bigint[];
    emptied bigint[];
begin
    select array_agg(id) filter (where n.conversion_id is not null), array_agg(id) filter (where n.conversion_id is null)
    into changed, emptied
    from earlier o join later n using (id) where o.conversion_id is distinct from n.conversion_id;
    insert into kh.pair_backlog select unnest(changed) on conflict do nothing;
    if emptied is not null then
        delete from kh.q_a_pairs where record_id = any(emptied);
        delete from kh.pair_decisions where record_id = any(emptied);
    end if;
    return null;
end $$;

-- For records that have a text from the start, as when the archive is loaded.
create or replace function pairs_follow_inserts() returns trigger
language plpgsql as $$
begin
    insert into kh.pair_backlog select id from touched where conversion_id is not null;
    return null;
end $$;

create or replace trigger pairs_follow_updates after update on content_items
    referencing old table as earlier new table as later for each statement execute function pairs_follow_updates();
create or replace trigger pairs_follow_inserts after insert on content_items
    referencing new table as touched for each statement execute function pairs_follow_inserts();

-- What a search needs of a pair follows the wording that is served.
create or replace function read_wording() returns trigger
language plpgsql set search_path from current as $$
declare
    question constant text := coalesce(new.reworded_question, new.question);
    answer constant text := coalesce(new.reworded_answer, new.answer);
    is_asked_anew constant boolean := question is distinct from coalesce(old.reworded_question, old.question);
begin
    if is_asked_anew or new.sense is null then
        new.sense := sense_of(question);
    end if;
    if new.state <> 'promoted' then
        new.question_terms := null;
        new.answer_terms := null;
    elsif is_asked_anew or old.sense is null or new.answer_terms is null
          or answer <> coalesce(old.reworded_answer, old.answer) then
        new.question_terms := array_to_tsvector(name_lexemes(concat_ws(' ', new.section, question)));
        new.answer_terms := array_to_tsvector(name_lexemes(left(answer, 2000)));
    end if;
    if tg_op = 'UPDATE' and (is_asked_anew or new.state = 'dismissed') then
        delete from question_vectors where pair_id = old.id;
    end if;
    return new;
end $$;

create or replace trigger read_wording before insert or update on q_a_pairs for each row execute function read_wording();
update q_a_pairs set question = question where sense is null;

create or replace function library_of(dataset text, space text) returns bigint
language sql immutable parallel safe as $$
    select hashtextextended((dataset || ' ' || space) collate "C", 0)
$$;

create or replace view coded_questions as
select pair_id, library_of(dataset, space), coalesce(record_id, 0) as record_id, space,
       binary_quantize(embedding)::bit varying as code
from question_vectors v join q_a_pairs p on p.id = v.pair_id;

create or replace function code_question() returns trigger
language plpgsql set search_path from current as $$
begin
    insert into question_codes select * from coded_questions where (pair_id, space) = (new.pair_id, new.space);
    return null;
end $$;

create or replace trigger code_question after insert on question_vectors for each row execute function code_question();
insert into question_codes select * from coded_questions on conflict do nothing;

-- A withdrawal names a hand-written pair by its mark, and a decision that waits for its document by that text's.
create or replace function erase_marked_pairs() returns trigger
language plpgsql as $$
begin
    delete from kh.q_a_pairs where mark = any(array(select mark from blocked));
    delete from kh.pair_decisions where mark = any(array(select mark from blocked));
    return null;
end $$;

create or replace trigger erase_marked_pairs after insert on blocked_marks
    referencing new table as blocked for each statement execute function erase_marked_pairs();

-- A bundle's name changes with whatever is in it.
create or replace view decision_bundles as
select dataset, bundle_of(id) as bundle,
       bundle_of(id) || '-' || md5(concat_ws(' ', dataset, sum(
           hash_record_extended((id, record_id, decided_at), 0)))) as name
from pair_decisions group by dataset, bundle_of(id);

-- Each pair as it stands. A promotion holds only for a pair that has been found in its record's present text.
create or replace view pair_standings as
select p.id, p.record_id, p.dataset, p.conversion_id is not distinct from i.conversion_id as is_in_text,
       case when p.state = 'promoted' and (p.conversion_id <> i.conversion_id or p.unconfirmed) then 'review'
            else p.state end as state,
       coalesce(p.reworded_question, p.question) as question, coalesce(p.reworded_answer, p.answer) as answer,
       left(md5((p.state, p.digest, p.decided_at at time zone 'UTC' - timestamp 'epoch')::text), 12) as version
from q_a_pairs p left join content_items i on i.id = p.record_id;

-- Those of a pair's workspaces that a reader may know of. A curator can keep a pair to some of its record's.
create or replace function pair_workspaces(record bigint, own text[], allowed text[]) returns text[]
language sql stable as $$
    select case when record is null then kh.workspaces_within(own, allowed)
                else kh.record_workspaces(record, kh.workspaces_within(own, allowed)) end
$$;

-- The promoted pairs that a reader may be given.
create or replace function served_pairs(generation integer, dataset text, within text[], hidden bigint[])
returns setof q_a_pairs language sql stable as $$
    select p.* from kh.q_a_pairs p
    where p.dataset = served_pairs.dataset and p.state = 'promoted' and not p.unconfirmed
      and (p.record_id is null or (p.record_id <> all(hidden) and (
          select true from kh.publications b join kh.content_items i on i.id = b.record_id
          where (b.generation, b.record_id, b.conversion_id, i.conversion_id)
              = (served_pairs.generation, p.record_id, p.conversion_id, p.conversion_id))))
      and (within is null or kh.pair_workspaces(p.record_id, p.workspaces, within) <> '{}')
$$;

-- The pairs whose codes are nearest to a question's. Every code in the workspaces is read, so no filter costs recall.
create or replace function near_pairs(served generations, asked halfvec, wanted integer, within text[], hidden bigint[])
returns bigint[] language plpgsql stable set plan_cache_mode = force_custom_plan as $$
declare
    ours constant bigint := library_of(served.dataset, served.space);
    signs constant bit varying := binary_quantize(asked);
    scope constant bigint[] := search_scope(served.dataset, within, '{}');
begin
    return array(
        with codes as not materialized (
            select pair_id, code <~> signs as distance,
                   record_id <> all(hidden) and coalesce(record_id = any(scope), true) as is_open
            from question_codes where library = ours)
        -- None that is wanted is further than the last that a sample would give, so few codes need sorting.
        (select pair_id from codes
         where is_open and distance <= coalesce((select distance from (select * from codes limit 40 * wanted) as sample
                                                 where is_open order by distance offset wanted - 1 limit 1), length(signs))
         order by distance, pair_id limit wanted)
        union
        (select pair_id from q_a_pairs p join question_codes c on (c.pair_id, c.space) = (p.id, served.space)
         where within is not null and p.dataset = served.dataset and p.workspaces && within and p.record_id is null
         order by code <~> signs limit wanted));
end $$;

-- The pairs that are about the very words of a question, and some that match each of the `spellings`.
-- `offset 0` has the pairs found by their words first, and only then checked.
create or replace function worded_pairs(
    served generations, about text[], spellings tsquery[], wanted integer, within text[], hidden bigint[]
) returns bigint[]
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
begin
    return array(
        select p.id
        from (select id from q_a_pairs where (sense).words = about and state = 'promoted' offset 0) as matching,
             lateral (select id from served_pairs(served.number, served.dataset, within, hidden) as s
                      where s.id = matching.id offset 0) as p
        union
        select p.id from unnest(spellings) as spelling, lateral (
            select p.id
            from ((select id from q_a_pairs where question_terms @@ spelling offset 0) union all
                  (select id from q_a_pairs where answer_terms @@ spelling offset 0)) as matching,
                 lateral (select id from served_pairs(served.number, served.dataset, within, hidden) as s
                          where s.id = matching.id offset 0) as p
            limit wanted) as p);
end $$;

-- The promoted pairs that ask the same as a question, best first. With `related`, up to `k` near ones follow them.
create or replace function search_answers(
    head jsonb,
    query text,
    embedding real[] default null,
    k integer default 5,
    mode text default 'hybrid',
    workspaces text[] default null,
    allowed text[] default null,
    min_similarity double precision default null,
    related boolean default false
) returns setof answer_hit
language plpgsql stable security definer set search_path from current set jit = off
set plan_cache_mode = force_generic_plan set max_parallel_workers_per_gather = 0 as $$
#variable_conflict use_variable
declare
    served generations := readable_generation(head);
    within text[] := workspaces_within(workspaces, allowed);
    hidden bigint[] := left_out(served, within, '{}');
    asked halfvec := case when mode <> 'keyword' then l2_normalize(embedding::halfvec) end;
    vector_share double precision := case mode when 'vector' then 1 when 'keyword' then 0 else 0.7 end;
    mistake text := search_mistake(query, embedding, k, mode, min_similarity);
    unrelated real := (select s.unrelated from question_spaces s where (s.dataset, s.space) = (served.dataset, served.space));
    wanted integer := greatest(60, 3 * least(k, 200));
    meant question_sense;
    spellings tsquery[];
    weights double precision[];
    whole tsquery;
    candidates bigint[] := '{}';
begin
    if mistake is not null then
        raise '%', mistake using errcode = 'KH002';
    end if;
    meant := sense_of(query);
    select array_agg(spelling), array_agg(weight), string_agg('(' || spelling::text || ')', ' & ')::tsquery
    into spellings, weights, whole
    from (select spelling, idf / sum(idf) over () as weight from name_terms(served, query)) as terms;
    if asked is not null then
        candidates := near_pairs(served, asked, wanted, within, hidden);
    end if;
    -- Where the vectors have put enough forward, single words would add only what is further off.
    candidates := candidates || worded_pairs(
        served, meant.words, case when cardinality(candidates) < wanted then whole || spellings[:30] end, wanted, within, hidden);
    return query
        with sides as materialized (
            -- The keyword side is the share of the query's weight that the pair holds. A word in the answer counts half.
            select p.id, p.sense,
                   (select -(v.embedding <#> asked) from question_vectors v
                    where asked is not null and (v.pair_id, v.space) = (p.id, served.space)) as similarity,
                   (select coalesce(sum(weight * case when p.question_terms @@ spelling then 1
                                                      when p.answer_terms @@ spelling then 0.5 else 0 end), 0)
                    from unnest(spellings, weights) as terms (spelling, weight)) as keyword
            from (select distinct unnest(candidates)) as c (id),
                 -- `offset 0` keeps this one look-up for each candidate.
                 lateral (select * from served_pairs(served.number, served.dataset, within, hidden) as s
                          where s.id = c.id offset 0) as p
        ), judged as materialized (
            select sides.id, similarity, keyword,
                   coalesce(vector_share * similarity + (1 - vector_share) * keyword, keyword) as score,
                   likeness(meant, sides.sense, nearness(similarity, unrelated)) is not distinct from 'same' as is_same
            from sides
            where min_similarity is null or similarity >= min_similarity or (mode <> 'vector' and keyword > 0.999)
        ), best as (
            select *, row_number() over (partition by is_same order by score desc, judged.id) as place from judged
            where is_same or (related and (min_similarity is not null or nearness(similarity, coalesce(unrelated, 0)) >= 0.35
                                           or keyword > case when similarity is null then 0 else 0.4 end))
        )
        select p.id, coalesce(p.reworded_question, p.question), coalesce(p.reworded_answer, p.answer), p.section,
               case when coalesce(p.reworded_question, p.reworded_answer) is null then p.origin else 'reworded' end,
               p.record_id || '-' || p.passage, p.record_id, shown.source, shown.key, shown.url, shown.title,
               case when p.record_id is null then p.decided_at else shown.date end,
               pair_workspaces(p.record_id, p.workspaces, allowed), best.score, best.similarity, best.is_same
        from best, lateral (select * from q_a_pairs p where p.id = best.id offset 0) as p
        left join lateral (select * from visible_copies(p.record_id, within) as v order by v.missing, v.id limit 1)
            as shown on true
        where place <= k
        order by best.is_same desc, place;
end $$;
