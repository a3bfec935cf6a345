-- A vector is stored once, in the cache. A generation holds its hash and a short code of it, and may hold a chunk
-- whose vector is yet to come. This puts in place what the preparation of the same name has written.

drop table chunk_vectors;
create table chunk_vectors (
    generation integer not null,
    record_id  bigint not null,
    chunk_key  bigint not null,
    text_hash  bytea not null,
    code       bit varying not null,
    primary key (record_id, chunk_key, generation)
) partition by list (generation);
alter table only chunk_vectors alter text_hash set statistics 0, alter code set statistics 0;
drop function if exists graph_type, vector_candidates;

create type coded_chunk as (record_id bigint, chunk_key bigint, text_hash bytea);

-- The published records of which some chunks lack a vector.
create table unembedded (
    generation integer not null,
    record_id  bigint not null,
    chunks     integer not null,
    waits      text check (waits in ('size', 'refused')),  -- for the night, or for its document's next try
    primary key (generation, record_id),
    foreign key (generation, record_id) references publications on delete cascade
);
alter table staged_conversions drop column embedded;

do $$
declare
    old generations;
    gone bigint[];
begin
    for old in select * from generations loop
        -- A worker of the earlier release may have published or withdrawn records since the preparation.
        with outdated as (
            delete from coded_versions c
            where generation = old.number and not exists (
                select from publications p
                where (p.generation, p.record_id, p.conversion_id) = (c.generation, c.record_id, c.conversion_id))
            returning record_id)
        select array(table outdated) into gone;
        execute format($sql$
            drop table if exists kh_generations.chunk_vectors_%1$s;
            create table if not exists kh_generations.coded_%1$s (like chunk_vectors including all);
            delete from kh_generations.coded_%1$s where record_id = any(%2$L);
            alter table kh_generations.coded_%1$s set (autovacuum_enabled = off), owner to :"worker",
                alter text_hash set statistics 0, alter code set statistics 0;
            alter table kh_generations.coded_%1$s rename to chunk_vectors_%1$s
        $sql$, old.number, gone);
        if old.attached then
            execute format('alter table chunk_vectors attach partition kh_generations.chunk_vectors_%s for values in (%1$s)',
                           old.number);
        end if;
    end loop;
end $$;

insert into graphs select number from generations on conflict do nothing;
insert into unembedded
select generation, record_id, p.chunks - coalesce(c.chunks, 0)
from publications p left join coded_versions c using (generation, record_id)
where p.chunks > coalesce(c.chunks, 0);
