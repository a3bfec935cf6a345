-- A copy of the knowledge server's table, which outlasts a restore or a rebuild of that server.
create table reviews (
    text_mark   bytea not null,
    reviewed_at timestamptz not null,
    reviewed_by text not null,
    review_by   date,
    primary key (text_mark, reviewed_at)
);
create index on reviews (reviewed_at);

-- When each alert that repeats was last sent.
create table reminders (
    key     text primary key,
    sent_at timestamptz not null
);
