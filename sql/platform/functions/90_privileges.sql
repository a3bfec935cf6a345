revoke all on all functions in schema kh from public;
grant usage on schema kh to :"worker", :"reader";
grant execute on function head, identity_settings, run_metrics to :"reader";
grant execute on all functions in schema kh to :"worker";

grant select, update on hub to :"worker";
grant select, insert, update on narrowings, retractions, reminders to :"worker";
grant select, insert, update, delete on backfills to :"worker";
-- History and the withdrawal log only grow.
grant select, insert on activations, catalog_versions, withdrawals to :"worker";
grant select, insert, update, delete on datasets, deletions, generations, runs, run_reports, workers, faults to :"worker";
