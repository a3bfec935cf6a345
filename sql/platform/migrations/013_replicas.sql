-- The knowledge server's count, which readers must find there too.
alter table hub add column last_narrowing bigint not null default 0;
