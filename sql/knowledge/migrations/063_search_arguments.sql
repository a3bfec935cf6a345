-- These take other arguments now.
drop function if exists gathered, kept, subjects_of, vector_candidates;
