-- What is embedded in place of the text, where that has a frame which the model is not given.
alter table staged_chunks add column embedded text, alter embedded set statistics 0;
