-- Staged chunks are embedded a range of conversions at a time, so that the first are published early.
drop index staged_chunks_generation_bucket_idx;
create index on staged_chunks (generation, bucket, conversion_id);
