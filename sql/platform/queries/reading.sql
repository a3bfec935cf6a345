-- name: head
select kh.head(%(dataset)s)

-- name: identity
select kh.identity_settings()
