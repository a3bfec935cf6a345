-- Writes each generation's codes beside its vectors, while readers are still served from those.

-- Stored codes depend on these three functions, so they are as fixed as a migration.
create function code_bits(dimensions integer) returns integer
language sql immutable parallel safe as $$
    select greatest(768, dimensions + dimensions % 2)
$$;

-- The signs of a vector, less the centre, after a rotation. Each round turns one half against the other by 45 degrees,
-- at another offset. That serves as well as a random matrix, and takes neither its storage nor its time.
create function code_of(embedding halfvec, centre vector) returns bit varying
language plpgsql immutable parallel safe as $$
declare
    whole vector := coalesce(embedding::vector - centre, embedding::vector);
    half constant integer := kh.code_bits(vector_dims(whole)) / 2;
    one vector;
    other vector;
    shift integer;
begin
    if vector_dims(whole) < 2 * half then
        whole := whole || array_fill(0::real, array[2 * half - vector_dims(whole)])::vector;
    end if;
    one := subvector(whole, 1, half);
    other := subvector(whole, half + 1, half);
    foreach shift in array '{3, 1, 2, 4, 8, 16, 32, 64, 128}'::integer[] loop
        whole := subvector(other, shift + 1, half - shift) || subvector(other, 1, shift);
        other := one - whole;
        one := one + whole;
    end loop;
    return binary_quantize(one || other);
end $$;

-- The centre for some records, given each one's mean vector. A long mean is the model's own bias, and is taken away.
-- A short one is mostly the topic of the first documents, which later ones may not share, so it is shrunk.
-- There is none for a few records: it would be a poor guess, and would tell of them after a withdrawal.
create function centre_of(means vector[]) returns vector
language sql immutable as $$
    select array_agg(part * vector_norm(mean) order by place)::vector
    from (select avg(one) as mean from unnest(means) as one having count(*) >= 20) as averaged,
         unnest(mean::real[]) with ordinality as parts (part, place)
$$;

-- How each generation's vectors are coded and indexed.
create table graphs (
    generation integer primary key,
    centre     vector,                          -- set once, when there are enough vectors
    parts      integer not null default 1,      -- each an HNSW index on a range of chunk keys
    refined    boolean not null default false   -- built with care, by the night job
);
alter table graphs alter centre set statistics 0;

create temporary table coded_versions (generation integer, record_id bigint, conversion_id bigint, chunks bigint)
on commit drop;

do $$
declare
    old record;
    centre vector;
begin
    if to_regclass('kh.generations') is null then
        return;
    end if;
    for old in select * from generations loop
        execute format($sql$
            select centre_of(array(select avg(embedding::vector)
                                   from (select * from kh_generations.chunk_vectors_%s where (record_id, chunk_key) in (
                                             select record_id, chunk_key from kh_generations.chunk_vectors_%1$s
                                             order by chunk_key limit 5000)) as sample
                                   group by record_id))
        $sql$, old.number) into centre;
        insert into graphs values (old.number, centre);
        -- A chunk did not say which cached vector was its own. It is the equal one among those of its conversion.
        execute format($sql$
            create table kh_generations.coded_%1$s (
                generation integer not null check (generation = %1$s), record_id bigint not null,
                chunk_key bigint not null, text_hash bytea not null, code bit varying not null)
        $sql$, old.number);
        execute format($sql$
            with coded as (
                insert into kh_generations.coded_%1$s
                select %1$s, p.record_id, unnest(chunk_keys), text_hash, code
                from publications p,
                     lateral (select array_remove(array_agg(chunk_key), null) as chunk_keys,
                                     (array_remove(array_agg(text_hash), null))[1] as text_hash,
                                     code_of(embedding, $1) as code
                              from (select chunk_key, null as text_hash, embedding
                                    from kh_generations.chunk_vectors_%1$s where record_id = p.record_id
                                    union all
                                    select null, hash, (select embedding from vectors
                                                        where (text_hash, space, dataset) = (hash, r.space, r.dataset))
                                    from conversion_vectors r, unnest(text_hashes) as hash
                                    where (conversion_id, fingerprint) = (p.conversion_id, $2)) as both_copies
                              where embedding is not null group by embedding) as equal
                where generation = %1$s and text_hash is not null
                returning record_id)
            insert into coded_versions
            select generation, record_id, conversion_id, count(*)
            from coded join publications using (record_id) where generation = %1$s group by 1, 2, 3
        $sql$, old.number) using centre, old.fingerprint;
        execute format('alter table kh_generations.coded_%s add primary key (record_id, chunk_key, generation)', old.number);
    end loop;
end $$;
