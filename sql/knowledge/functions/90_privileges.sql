revoke all on all functions in schema kh from public;
grant usage on schema kh to :"worker", :"reader";
grant execute on function search, get_document, list_versions, outline, contexts, resolve_citation, list_sources,
    list_workspaces, list_fields, unknown_names, features, list_documents, changes, export_records, export_chunks, search_answers,
    list_entities, corpus_metrics, mirrored_workspaces, get_digests, log_searches, mark_hit to :"reader";

grant execute on all functions in schema kh to :"worker";
grant select, insert, update, delete on all tables in schema kh to :"worker";
grant usage, select, update on all sequences in schema kh to :"worker";
grant truncate on staged_conversions, staged_chunks to :"worker";
revoke update, delete on binding, withdrawals, blocked_marks from :"worker";

-- The worker makes, attaches and vacuums the generations' partitions, which takes owning their parents.
create schema if not exists kh_generations authorization :"worker";
grant create on schema kh to :"worker";
alter table content_chunks owner to :"worker";
alter table chunk_vectors owner to :"worker";
alter table chunk_terms owner to :"worker";
revoke create on schema kh from :"worker";
