-- The lexemes that are long enough to be compounds, and how many chunks hold each. A search finds them by how they
-- begin or end. Only the holder of the corpus lock writes here.
create table long_words (
    generation integer not null,
    lexeme     text collate "C" not null,
    chunks     integer not null,
    primary key (generation, lexeme)
) with (fillfactor = 70);
create index long_words_by_ending on long_words (generation, reverse(lexeme));

-- The planner's samples would outlive a withdrawal.
alter table long_words alter lexeme set statistics 0;
alter index long_words_by_ending alter column 2 set statistics 0;

drop function if exists query_lexemes(text[], text);
