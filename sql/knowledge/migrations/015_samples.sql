-- The planner keeps no sample of these texts. It has no use for one, and the night job could not replace it: a table
-- that is left empty keeps its last. Giving a column its own type again drops the sample that it has.
alter table staged_chunks
    alter page type jsonb, alter headings type text[], alter context type text, alter text type text,
    alter lexemes type tsvector,
    alter page set statistics 0, alter headings set statistics 0, alter context set statistics 0,
    alter text set statistics 0, alter lexemes set statistics 0;
alter table q_a_extractions
    alter question type text, alter answer type text, alter question set statistics 0, alter answer set statistics 0;
alter table enrichment_replies alter reply type text, alter reply set statistics 0;

-- Only a restore samples these two as wholes. Their partitions are sampled again each night.
alter table only content_chunks alter page set statistics 0, alter headings set statistics 0, alter text set statistics 0;
alter table only chunk_terms alter lexemes set statistics 0;
