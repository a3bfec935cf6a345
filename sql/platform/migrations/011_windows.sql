-- For each endpoint that has been tried, the most tokens that it reads, or null if it cuts no chunk.
alter table datasets add column windows jsonb not null default '{}';
