-- A held source's size when the hold began. Documents that arrive later must not thin out the share that was lost.
alter table sources add column held_size bigint;
