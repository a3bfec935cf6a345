-- name: head
select kh.head(%(dataset)s, %(number)s::integer)

-- name: identity
select kh.identity_settings()
