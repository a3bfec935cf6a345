-- When each alert that repeats was last sent.
create table reminders (
    key     text primary key,
    sent_at timestamptz not null
);
