-- name: head
select kh.head(%s)
