-- A search ranks each record as well as its passages.

-- The words of a copy's opening and of its own title, and the year of its date. Triggers derive it. It lies apart from
-- copy_names so that a move does not read the text again.
create table copy_openings (
    document_id bigint primary key,
    lexemes     tsvector not null
);
-- The planner's samples would outlive a withdrawal.
alter table copy_openings alter lexemes set statistics 0;

-- Names now give up their years, so they are indexed again.
truncate copy_names;

drop function if exists search, search_scope, ranking, scored, looked_up, standardised, named_candidates;
drop type named_chunk;
alter type ranked_chunk add attribute is_weak boolean;

-- A record that a query may be about.
create type subject as (
    record_id  bigint,
    name_score double precision,  -- on the scale of BM25, for the few best names
    is_whole   boolean,           -- its name holds every word of the query
    naming     double precision,  -- from 0 to 1: how clearly the query singles it out
    lift       double precision   -- what its chunks gain, as a share of the best score
);

-- A candidate, as each side of a search sees it.
create type measured_chunk as (
    record_id  bigint,
    chunk_key  bigint,
    similarity double precision,
    unrelated  double precision,  -- its cosine to a text that has nothing to do with it
    bm25       double precision,
    terms_held real,              -- rises with the number of the query's terms that it holds
    has_words  boolean,
    part       integer            -- equal for the chunks of one page, or of one section where there are no pages
);

create type scored_chunk as (
    record_id  bigint,
    chunk_key  bigint,
    score      double precision,
    similarity double precision,
    relevance  double precision,  -- a share of the best chunk's, where 0 is unrelated
    naming     double precision,
    terms_held real,
    has_words  boolean,
    part       integer,
    is_exact   boolean,
    is_weak    boolean
);
