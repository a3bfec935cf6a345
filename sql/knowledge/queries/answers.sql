-- name: backlog
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select i.id, coalesce((select characters from conversions c where c.id = i.conversion_id), 0) as characters
from pair_backlog b, lateral (select * from content_items i where i.id = b.record_id offset 0) as i
where i.dataset = %(dataset)s order by i.id limit %(limit)s

-- name: note_behind
insert into pair_backlog values (%(record)s) on conflict (record_id) do update set record_id = excluded.record_id

-- name: take_backlog
-- Whoever else has taken one of these holds its row, so each is looked through once.
delete from pair_backlog where record_id = any(%(records)s::bigint[]) returning record_id

-- name: texts
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
select i.id, i.conversion_id, c.title, c.markdown,
       (select coalesce(jsonb_object_agg(question, answer), '{}') from q_a_extractions x where x.record_id = i.id)
           as extracted
from content_items i, lateral (select title, markdown from conversions c where c.id = i.conversion_id offset 0) as c
where i.id = any(%(records)s::bigint[]) order by i.id

-- name: stored
select id, record_id, conversion_id, origin, state, unconfirmed, question, answer, question_key, digest
from q_a_pairs where record_id = any(%(records)s::bigint[]) order by record_id, position, id

-- name: forget
delete from q_a_pairs where id = any(%(pairs)s::bigint[])

-- name: store
-- A promotion does not outlast a change to what it vouched for.
with found as (
    select id, record_id, conversion_id, origin, unconfirmed, section, question, answer, position,
           decode(question_key, 'hex') as question_key, decode(digest, 'hex') as digest,
           concat_ws('-', position, length(passage), passage_digest(passage)) as passage, place
    from jsonb_to_recordset(%(pairs)s) as f (
        id bigint, record_id bigint, conversion_id bigint, origin text, unconfirmed boolean, section text, question text,
        answer text, question_key text, digest text, position integer, passage text, place integer)
), updated as (
    update q_a_pairs p
    set (conversion_id, origin, unconfirmed, section, question, answer, question_key, digest, position, passage)
          = (f.conversion_id, f.origin, f.unconfirmed, f.section, f.question, f.answer, f.question_key, f.digest, f.position,
             f.passage),
        state = case when p.state = 'promoted' and p.digest <> f.digest then 'review' else p.state end,
        approved_answer = case when p.state = 'promoted' and p.digest <> f.digest then p.answer else p.approved_answer end
    from found f where p.id = f.id and p.id = any(array(select id from found))
)
insert into q_a_pairs (record_id, conversion_id, dataset, origin, section, question, answer, question_key, digest,
                       position, passage)
select record_id, conversion_id, %(dataset)s, origin, section, question, answer, question_key, digest, position, passage
from found where id is null order by place

-- name: hand_down
-- The heir of a fork or a merge takes the decisions that it has not made itself.
with handed as (
    insert into q_a_pairs as own (record_id, conversion_id, dataset, origin, state, unconfirmed, section, question, answer,
                                  question_key, digest, position, passage, reworded_question, reworded_answer, workspaces,
                                  decided_by, decided_at)
    select distinct on (heir, question_key, digest)
           heir, conversion_id, dataset, origin, state, unconfirmed, section, question, answer, question_key, digest,
           position, passage, reworded_question, reworded_answer, workspaces, decided_by, decided_at
    from unnest(%(parents)s::bigint[], %(heirs)s::bigint[]) as l (record_id, heir) join q_a_pairs using (record_id)
    where record_id = any(%(parents)s::bigint[]) and state <> 'candidate'
    order by heir, question_key, digest, state
    on conflict (record_id, question_key, digest) do update
        set (state, reworded_question, reworded_answer, workspaces, decided_by, decided_at)
          = (excluded.state, excluded.reworded_question, excluded.reworded_answer, excluded.workspaces, excluded.decided_by,
             excluded.decided_at)
        where own.state = 'candidate'
    returning record_id
)
insert into pair_backlog select distinct record_id from handed on conflict do nothing

-- name: members
-- Each pair with the first that asks the same in so many words. Dismissed pairs are left out unless they are wanted.
-- A window, unlike a join, stays quick where the statistics have yet to hear of a large load.
with senses as (
    select sense, min(id) as first, array_agg(id) as ids,
           array_agg(s.state = any(%(states)s::text[])
                     and (%(record)s::bigint is null or p.record_id is not distinct from %(record)s::bigint)) as wanted
    from q_a_pairs p join pair_standings s using (id)
    where p.dataset = %(dataset)s and (s.state <> 'dismissed' or 'dismissed' = any(%(states)s::text[]))
    group by sense
), families as (
    select *, array_agg(sense) over family as senses, array_agg(first) over family as firsts from senses
    window family as (partition by (sense).words, (sense).kinds order by first)
), matched as materialized (
    select ids, wanted, case when cardinality(firsts) = 1 then first else (
               select firsts[place] from generate_subscripts(firsts, 1) as place
               where firsts[place] = first or likeness(sense, senses[place], null) = 'same' limit 1) end as first
    from families
)
select id, first, is_wanted from matched, unnest(ids, wanted) as pairs (id, is_wanted)

-- name: alike
select distinct pair_id, other_id from alike_questions a join q_a_pairs p on p.id = a.pair_id where p.dataset = %(dataset)s

-- name: listed
-- The pairs are all of one dataset.
select p.id as pair, g.first as "group", s.question, s.answer, p.section, s.state,
       case when coalesce(p.reworded_question, p.reworded_answer) is null then p.origin else 'reworded' end as origin,
       case when is_in_text then p.record_id || '-' || p.passage end as citation,
       p.record_id as id, shown.source, shown_key(shown.key) as key,
       pair_workspaces(p.record_id, p.workspaces, null) as workspaces, is_in_text as in_text,
       exists (select from near_duplicates n where n.older = p.record_id and n.state = 'confirmed') as superseded,
       coalesce(p.record_id = any((select expired(dataset, null) from q_a_pairs
                                   where id = (%(pairs)s::bigint[])[1])::bigint[]), false) as expired,
       case when p.reworded_answer is not null then p.answer end as found_answer,
       case when s.state = 'review' then p.approved_answer end as approved_answer, p.decided_by, p.decided_at, s.version
from unnest(%(pairs)s::bigint[], %(groups)s::bigint[]) as g (id, first) join q_a_pairs p using (id)
join pair_standings s using (id)
left join lateral (select source, key from source_documents d where d.record_id = p.record_id
                   order by missing_listings, d.id limit 1) as shown on true
order by first, p.id

-- name: counts
select state, count(*) as pairs from pair_standings where dataset = %(dataset)s group by state

-- name: places
select s.id, s.dataset, is_in_text, version, mark, pair_workspaces(p.record_id, null, null) as record_workspaces, workspaces
from pair_standings s join q_a_pairs p using (id) where s.id = any(%(pairs)s::bigint[])

-- name: undecided
-- An unconfirmed question or a rewording may tell of an earlier version, so only a person who names it may promote it.
select id from pair_standings s join q_a_pairs p using (id)
where s.dataset = %(dataset)s and s.record_id = coalesce(%(record)s::bigint, s.record_id)
  and s.state in ('candidate', 'review')
  and (not %(promotable)s or (is_in_text and not unconfirmed and coalesce(reworded_question, reworded_answer) is null))
order by id

-- name: written_before
select id from q_a_pairs
where record_id is null and dataset = %(dataset)s and workspaces = %(workspaces)s::text[]
  and (question, answer) = (%(question)s, %(answer)s)

-- name: write
insert into q_a_pairs (dataset, origin, mark, question, answer, workspaces, question_key, digest)
values (%(dataset)s, 'written', %(mark)s, %(question)s, %(answer)s, %(workspaces)s::text[], '', '')
returning id

-- name: rewrite
with replaced as (
    delete from pair_decisions where id = (select mark from q_a_pairs where id = %(pair)s) and id <> %(mark)s
)
update q_a_pairs
set question = coalesce(%(question)s::text, question), answer = coalesce(%(answer)s::text, answer),
    workspaces = coalesce(%(workspaces)s::text[], workspaces), mark = %(mark)s
where id = %(pair)s

-- name: reword
-- To give the document's own words is to take the rewording back.
update q_a_pairs
set reworded_question = nullif(coalesce(%(question)s::text, reworded_question), question),
    reworded_answer = nullif(coalesce(%(answer)s::text, reworded_answer), answer),
    workspaces = nullif(coalesce(%(workspaces)s::text[], workspaces), '{}')
where id = %(pair)s

-- name: decide
with decided as (
    update q_a_pairs
    set state = %(state)s, unconfirmed = unconfirmed and %(state)s <> 'promoted', decided_by = %(by)s, approved_answer = null,
        decided_at = greatest(statement_timestamp(), decided_at + interval '1 microsecond')
    where id = any(%(pairs)s::bigint[]) returning *
)
insert into pair_decisions
select coalesce(mark, sha256(int8send(record_id) || question_key || digest)), dataset, record_id,
       coalesce(mark, (select content_mark from conversions c where c.id = conversion_id)), question_key, digest, state,
       case when record_id is null then question else reworded_question end,
       case when record_id is null then answer else reworded_answer end, workspaces, decided_by, decided_at
from decided
on conflict (id) do update
set (mark, state, question, answer, workspaces, decided_by, decided_at, is_waiting)
  = (excluded.mark, excluded.state, excluded.question, excluded.answer, excluded.workspaces, excluded.decided_by,
     excluded.decided_at, false)

-- name: bundle_names
select name from decision_bundles

-- name: bundle
select jsonb_build_object('dataset', dataset, 'decisions', (
           select jsonb_agg(to_jsonb(d) - 'is_waiting') from pair_decisions d
           where d.dataset = b.dataset and bundle_of(d.id) = b.bundle))
from decision_bundles b where bundle = split_part(%(name)s, '-', 1)::integer and name = %(name)s

-- name: take_in
-- Of two decisions on a pair the later stays. One on what has been withdrawn or deleted is dropped.
insert into pair_decisions as own
select distinct on (id) id, dataset, record_id, mark, question_key, digest, state, question, answer, workspaces, decided_by,
       decided_at, true
from jsonb_populate_recordset(null::pair_decisions, %(decisions)s) as d
where not exists (select from blocked_marks b where b.mark = d.mark)
  and not exists (select from content_items i where i.id = d.record_id and i.conversion_id is null)
order by id, decided_at desc
on conflict (id) do update
set (mark, state, question, answer, workspaces, decided_by, decided_at, is_waiting)
  = (excluded.mark, excluded.state, excluded.question, excluded.answer, excluded.workspaces, excluded.decided_by,
     excluded.decided_at, true)
where excluded.decided_at > own.decided_at

-- name: apply_waiting
-- A document that a restore took away comes back under another number, so its decisions know it by its text.
with waiting as materialized (
    select * from pair_decisions where dataset = %(dataset)s and is_waiting
), written as (
    insert into q_a_pairs as own (dataset, origin, mark, question_key, digest, state, question, answer, workspaces,
                                  decided_by, decided_at)
    select dataset, 'written', mark, question_key, digest, state, question, answer, workspaces, decided_by, decided_at
    from waiting where record_id is null order by decided_at
    on conflict (mark) do update
    set (state, question, answer, workspaces, decided_by, decided_at)
      = (excluded.state, excluded.question, excluded.answer, excluded.workspaces, excluded.decided_by, excluded.decided_at)
), met as materialized (
    select w.*, p.id as pair, p.record_id as holder
    from waiting w join q_a_pairs p using (dataset, question_key, digest) join conversions c on c.id = p.conversion_id
    where p.record_id = w.record_id or c.content_mark = w.mark
), decided as (
    update q_a_pairs p
    set (state, reworded_question, reworded_answer, workspaces, decided_by, decided_at)
      = (m.state, m.question, m.answer, m.workspaces, m.decided_by, m.decided_at)
    from (select distinct on (pair) * from met order by pair, decided_at desc) as m
    where p.id = m.pair and (p.decided_at >= m.decided_at) is not true
)
update pair_decisions d set is_waiting = false, record_id = settled.holder
from (select id, holder from met union all select id, null from waiting where record_id is null) as settled
where d.id = settled.id

-- name: holding
select record_id as id, dataset, null::text as source, 'pair ' || id as key, state,
       case when record_id is null then 'hand-written answer' when approved_answer ~* %(pattern)s then 'approved answer'
            else 'reworded answer' end as found_in
from q_a_pairs
where dataset = coalesce(%(dataset)s::text, dataset)
  and case when record_id is null then question || ' ' || answer
           else concat_ws(' ', reworded_question, reworded_answer, approved_answer) end ~* %(pattern)s
order by q_a_pairs.id

-- name: unembedded
select id, coalesce(reworded_question, question) as question from q_a_pairs p
where dataset = %(dataset)s and state = 'promoted'
  and not exists (select from question_vectors v where (v.pair_id, v.space) = (p.id, %(space)s))
order by id limit %(limit)s::integer

-- name: store_vectors
-- A pair that went or was reworded while its question was being embedded leaves no vector.
insert into question_vectors
select id, %(space)s, embedding::halfvec
from unnest(%(pairs)s::bigint[], %(questions)s::text[], %(embeddings)s::text[]) as v (id, embedded, embedding)
join q_a_pairs p using (id)
where p.state = 'promoted' and coalesce(reworded_question, question) = embedded for share of p
on conflict do nothing

-- name: forget_spaces
delete from question_vectors v using q_a_pairs p
where p.id = v.pair_id and p.dataset = %(dataset)s and v.space <> all(%(spaces)s::text[])

-- name: unrelated
select unrelated::double precision from question_spaces where (dataset, space) = (%(dataset)s, %(space)s)

-- name: note_unrelated
insert into question_spaces values (%(dataset)s, %(space)s, %(unrelated)s) on conflict do nothing

-- name: has_uncompared
select exists (select from question_vectors v join q_a_pairs p on p.id = v.pair_id
               where p.dataset = %(dataset)s and space = %(space)s and not is_compared)

-- name: comparable
-- Questions can be alike only if they have the same numbers, so each is compared within its `family` alone.
select pair_id as id, is_compared, hash_array_extended((sense).words, 0) as wording,
       hash_array_extended(array(select word from unnest((sense).words) as word where word ~ '^[0-9]'), 0) as family,
       halfvec_send(embedding) as embedding
from question_vectors v join q_a_pairs p on p.id = v.pair_id
where p.dataset = %(dataset)s and space = %(space)s order by family, pair_id

-- name: note_alike
-- `offset 0` makes Postgres look each row up by its index, where it might otherwise join whole tables.
with compared as (
    update question_vectors set is_compared = true where pair_id = any(%(compared)s::bigint[]) and space = %(space)s
)
insert into alike_questions
select distinct least(pair_id, other_id), greatest(pair_id, other_id), %(space)s
from unnest(%(pairs)s::bigint[], %(others)s::bigint[], %(nearness)s::float8[]) as near (pair_id, other_id, nearness),
     lateral (select sense from q_a_pairs p join question_vectors v on (v.pair_id, v.space) = (p.id, %(space)s)
              where p.id = near.pair_id offset 0) as one,
     lateral (select sense from q_a_pairs p join question_vectors v on (v.pair_id, v.space) = (p.id, %(space)s)
              where p.id = near.other_id offset 0) as other
where likeness(one.sense, other.sense, nearness) is not null and likeness(other.sense, one.sense, nearness) is not null
on conflict do nothing

-- name: search
select pair, question, answer, section, origin, citation, id, source, key, url, title, date, workspaces, score, similarity,
       asks_the_same
from kh.search_answers(%(head)s, %(query)s, %(embedding)s::real[], %(k)s::integer, %(mode)s, %(workspaces)s::text[],
                       %(allowed)s::text[], %(min_similarity)s::double precision, related => true)
