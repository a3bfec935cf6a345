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
    set (conversion_id, origin, unconfirmed, section, question, answer, digest, position, passage)
          = (f.conversion_id, f.origin, f.unconfirmed, f.section, f.question, f.answer, f.digest, f.position, f.passage),
        state = case when p.state = 'promoted' and p.digest <> f.digest then 'review' else p.state end,
        answer_terms = case when p.digest = f.digest then p.answer_terms end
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
                                  question_key, digest, position, passage, question_terms, answer_terms)
    select distinct on (heir, question_key, digest)
           heir, conversion_id, dataset, origin, state, unconfirmed, section, question, answer, question_key, digest,
           position, passage, question_terms, answer_terms
    from unnest(%(parents)s::bigint[], %(heirs)s::bigint[]) as l (record_id, heir) join q_a_pairs using (record_id)
    where record_id = any(%(parents)s::bigint[]) and state <> 'candidate'
    order by heir, question_key, digest, state
    on conflict (record_id, question_key, digest) do update
        set (state, question_terms, answer_terms) = (excluded.state, excluded.question_terms, excluded.answer_terms)
        where own.state = 'candidate'
    returning record_id
)
insert into pair_backlog select distinct record_id from handed on conflict do nothing

-- name: listing
-- A page of groups of equal questions. A group is listed whole if one of its pairs is wanted, so rivals stand together.
with pairs as materialized (
    select p.id, p.question_key, p.record_id, s.state, s.is_in_text
    from q_a_pairs p join pair_standings s using (id)
    where p.dataset = %(dataset)s and (s.state <> 'dismissed' or 'dismissed' = any(%(states)s::text[]))
), groups as (
    select question_key, min(id) as first from pairs group by question_key
    having bool_or(state = any(%(states)s::text[]) and record_id = coalesce(%(record)s::bigint, record_id))
    order by first limit %(limit)s::integer offset %(offset)s::integer
)
select p.id as pair, first as "group", p.question, p.answer, p.section, pairs.state, p.origin,
       case when is_in_text then p.record_id || '-' || p.passage end as citation,
       p.record_id as id, shown.source, shown_key(shown.key) as key, record_workspaces(p.record_id, null) as workspaces
from groups join pairs using (question_key) join q_a_pairs p using (id)
left join lateral (select source, key from source_documents d where d.record_id = p.record_id
                   order by missing_listings, d.id limit 1) as shown on true
order by first, p.id

-- name: counts
select state, count(*) as pairs
from (select s.state, p.question_key from q_a_pairs p join pair_standings s using (id) where p.dataset = %(dataset)s) as p
group by state

-- name: places
select id, dataset, is_in_text from pair_standings where id = any(%(pairs)s::bigint[])

-- name: undecided
-- An unconfirmed question may tell of an earlier version, so only a person who names it may promote it.
select id from pair_standings s join q_a_pairs p using (id)
where s.dataset = %(dataset)s and s.record_id = coalesce(%(record)s::bigint, s.record_id)
  and s.state in ('candidate', 'review') and (not %(promotable)s or (is_in_text and not unconfirmed))
order by id

-- name: promote
update q_a_pairs
set state = 'promoted', unconfirmed = false,
    question_terms = array_to_tsvector(name_lexemes(concat_ws(' ', section, question))),
    answer_terms = array_to_tsvector(name_lexemes(left(answer, 2000)))
where id = any(%(pairs)s::bigint[])

-- name: dismiss
with vectors as (delete from question_vectors where pair_id = any(%(pairs)s::bigint[]))
update q_a_pairs set state = 'dismissed', question_terms = null, answer_terms = null where id = any(%(pairs)s::bigint[])

-- name: unembedded
select id, question from q_a_pairs p
where dataset = %(dataset)s and state = 'promoted'
  and not exists (select from question_vectors v where (v.pair_id, v.space) = (p.id, %(space)s))
order by id limit %(limit)s::integer

-- name: store_vectors
-- A pair that went while its question was being embedded leaves no vector.
insert into question_vectors
select id, %(space)s, embedding::halfvec
from unnest(%(pairs)s::bigint[], %(embeddings)s::text[]) as v (id, embedding) join q_a_pairs p using (id)
where p.state = 'promoted' for key share of p
on conflict do nothing

-- name: forget_spaces
delete from question_vectors v using q_a_pairs p
where p.id = v.pair_id and p.dataset = %(dataset)s and v.space <> all(%(spaces)s::text[])

-- name: search
select pair, question, answer, section, origin, citation, id, source, key, url, title, date, workspaces, score, similarity
from kh.search_answers(%(head)s, %(query)s, %(embedding)s::real[], %(k)s::integer, %(mode)s, %(workspaces)s::text[],
                       %(allowed)s::text[], %(min_similarity)s::double precision)
