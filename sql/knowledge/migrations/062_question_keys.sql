-- A question's key now counts its combining marks, so the records whose questions may have some are looked through again.
insert into pair_backlog
select record_id from q_a_pairs where record_id is not null and octet_length(question) > length(question)
on conflict do nothing;
