-- It now takes a generation too.
drop function if exists head(text);
