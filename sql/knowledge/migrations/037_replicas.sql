-- It rises whenever access is narrowed. A replica that has this count has every one of those changes.
alter table lineage add column last_narrowing bigint not null default 0;
