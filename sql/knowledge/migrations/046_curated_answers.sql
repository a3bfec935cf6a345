-- Answers that a curator writes or rewords, and what it takes to compare questions by meaning.

-- What a question asks, as sense_of reads it.
create type question_sense as (
    kinds   text[],     -- whether, what, who, how often and so on; none for a label or a few keywords
    words   text[],     -- what it is about, in sorted order
    firm    text[],     -- those of its words that always matter: names, numbers, negations and contrasts
    light   text[],     -- verbs that can go unsaid, but that are not one another: use, offer, keep
    roles   text[],     -- its words and persons in order, as if it were in the active voice
    origins text[],     -- the words after "from"
    targets text[]      -- the words after "to"
);

-- The words and phrases that sense_of knows. The file of functions fills it.
create table question_words (
    phrase  text collate "C" primary key,
    meaning text[] not null
);

-- A hand-written pair has no record. A rewording stays beside what was found, and so goes with the record.
alter table q_a_pairs
    alter record_id drop not null, alter conversion_id drop not null, alter position drop not null,
    alter passage drop not null,
    drop constraint q_a_pairs_origin_check,
    add check (origin in ('authored', 'model', 'written')),
    add column mark              bytea unique,      -- names a hand-written pair in the withdrawal log
    add column reworded_question text,
    add column reworded_answer   text,
    add column workspaces        text[],            -- a hand-written pair's own, or those to which another is kept
    add column decided_by        text,
    add column decided_at        timestamptz,
    add column sense             question_sense,
    add check ((origin = 'written') = (record_id is null) and (origin = 'written') = (mark is not null));
alter table q_a_pairs alter reworded_question set statistics 0, alter reworded_answer set statistics 0,
    alter sense set statistics 0;
create index on q_a_pairs using hash (((sense).words)) where state = 'promoted';
create index on q_a_pairs using gin (question_terms) with (fastupdate = off);
create index on q_a_pairs using gin (answer_terms) with (fastupdate = off);
create index on q_a_pairs (dataset) where workspaces is not null;
-- An index on an expression has samples of its own.
alter index q_a_pairs_words_idx alter 1 set statistics 0;

-- The latest decision on each pair, in terms that hold on any server, so that a restore can take it over.
create table pair_decisions (
    id           bytea primary key,
    dataset      text not null,
    record_id    bigint,
    mark         bytea,                             -- the pair's own, or that of the text in which it was found
    question_key bytea not null,
    digest       bytea not null,
    state        text not null,
    question     text,                              -- both only as a curator wrote them
    answer       text,
    workspaces   text[],
    decided_by   text,
    decided_at   timestamptz not null,
    is_waiting   boolean not null default false     -- it came from elsewhere, and has yet to meet its pair
);
create index on pair_decisions (record_id);
create index on pair_decisions (mark);
create index on pair_decisions (dataset) where is_waiting;
alter table pair_decisions alter question set statistics 0, alter answer set statistics 0;

-- The cosine that a model gives to unrelated questions, which for some is far above zero.
create table question_spaces (
    dataset   text not null,
    space     text not null,
    unrelated real not null,
    primary key (dataset, space)
);

-- The signs of the questions' vectors, in rows so narrow that a search can read them all. A trigger fills it.
create table question_codes (
    pair_id   bigint not null,
    library   bigint not null,                      -- stands for the dataset and the space
    record_id bigint not null,                      -- 0 for a hand-written pair
    space     text not null,
    code      bit varying not null,
    primary key (pair_id, space),
    foreign key (pair_id, space) references question_vectors on delete cascade
);
alter table question_codes alter code set statistics 0;

-- Promoted questions that are worded differently, and are alike enough for a curator to compare their answers.
alter table question_vectors add column is_compared boolean not null default false;
create index on question_vectors (space) where not is_compared;
create table alike_questions (
    pair_id  bigint not null,
    other_id bigint not null,
    space    text not null,
    primary key (pair_id, space, other_id),
    foreign key (pair_id, space) references question_vectors on delete cascade,
    foreign key (other_id, space) references question_vectors on delete cascade
);
create index on alike_questions (other_id);

drop function if exists search_answers;
drop view if exists pair_standings;
alter type answer_hit add attribute asks_the_same boolean;
