-- name: search
select citation, id, source, key, url, title, date, headings, page, text, score, stale, extraction_method, metadata,
       workspaces, similarity, context, classification, entities, undated, section, corrected, review_overdue
from kh.search(%(head)s, %(query)s, %(embedding)s::real[], %(k)s::integer, %(mode)s, %(workspaces)s::text[],
               %(filters)s::jsonb, %(allowed)s::text[], "offset" => %(offset)s::integer,
               per_document => %(per_document)s::integer, context => %(context)s::text,
               min_similarity => %(min_similarity)s::double precision, "order" => %(order)s)

-- name: get_document
select kh.get_document(%(head)s, %(id)s::bigint, %(allowed)s::text[], %(section)s::text, %(pages)s::text,
                       %(version)s::integer, %(at)s::timestamptz, %(key)s::text)

-- name: list_versions
select kh.list_versions(%(head)s, %(id)s::bigint, %(allowed)s::text[], %(key)s::text)

-- name: resolve_citation
select kh.resolve_citation(%(head)s, %(citation)s, %(allowed)s::text[])

-- name: list_sources
select name, documents from kh.list_sources(%(head)s, %(allowed)s::text[])

-- name: list_workspaces
select name, documents from kh.list_workspaces(%(head)s, %(allowed)s::text[])

-- name: list_fields
select name, type, documents, "values", lowest, highest from kh.list_fields(%(head)s, %(allowed)s::text[])

-- name: list_entities
select key, name, type, documents, spellings
from kh.list_entities(%(head)s, %(allowed)s::text[], %(prefix)s::text, %(limit)s::integer)

-- name: list_documents
select id, source, key, url, title, date, metadata, workspaces, cursor, classification, entities, undated
from kh.list_documents(%(head)s, %(workspaces)s::text[], %(filters)s::jsonb, %(allowed)s::text[], %(after)s::bigint,
                       %(limit)s::integer, %(order)s)

-- name: outline
select kh.outline(%(head)s, %(id)s::bigint, %(allowed)s::text[])

-- name: contexts
select kh.contexts(%(head)s, %(citations)s::text[], %(context)s::text, %(allowed)s::text[])

-- name: unknown_names
select kh.unknown_names(%(head)s, %(workspaces)s::text[], %(filters)s::jsonb, %(allowed)s::text[])

-- name: features
select unnest(kh.features(%(head)s, %(allowed)s::text[]))
