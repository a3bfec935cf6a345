-- Finds the chunks to score next, where `likely` gives too few.
alter type keywords add attribute possible tsquery[];

drop function if exists in_scope(boolean);
