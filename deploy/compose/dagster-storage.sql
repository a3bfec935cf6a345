-- Dagster gets a login of its own, so that the webserver and the daemon hold no right on the hub's tables.
\getenv password DAGSTER_PASSWORD
create role dagster login password :'password';
create database dagster owner dagster;
revoke all on database dagster from public;
