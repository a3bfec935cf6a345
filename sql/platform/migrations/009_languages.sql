-- What `auto` stands for in the dataset's recipe. Null until its text has been looked at.
alter table datasets add column choice jsonb;

-- Why a generation was requested, where that was not a change to the catalog.
alter table generations add column reason text;
