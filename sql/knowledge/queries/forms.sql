-- name: templates
select d.record_id as id, d.source, d.key, t.workspace, d.state in ('failed', 'pending') as stale, t.fields
from form_templates t join source_documents d on d.id = t.document_id
where d.dataset = %(dataset)s and t.workspace = coalesce(%(workspace)s::text, t.workspace) and not d.excluded
  and d.record_id = coalesce(%(record)s::bigint, d.record_id)
  and not exists (select from unlinks u where (u.record_id, u.workspace) = (d.record_id, t.workspace))
order by d.source, d.key collate "C"

-- name: original
select d.location, c.input_hash
from source_documents d join form_templates t on t.document_id = d.id join conversions c on c.id = t.conversion_id
where (d.dataset, d.source, d.key) = (%(dataset)s, %(source)s, %(key)s)
