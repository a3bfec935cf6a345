-- What the remote sources remember between listings.

create table feeds (
    dataset       text not null,
    source        text not null,
    url_hash      bytea not null,           -- the URL itself may hold a secret
    label         text not null,
    members       text[],                   -- for an OPML file, the feeds that it last listed
    etag          text,
    last_modified text,
    digest        bytea,
    polled_at     timestamptz not null,
    failures      integer not null,         -- in a row
    error         text,
    closed_until  timestamptz,              -- from Retry-After
    primary key (dataset, source, url_hash),
    foreign key (dataset, source) references sources on delete cascade
);

-- Entries stay here after they leave their feed, so that they can be converted again.
create table feed_articles (
    id           bigint generated always as identity primary key,
    dataset      text not null,
    source       text not null,
    url_hash     bytea not null,
    key          text not null,
    key_mark     bytea not null,
    input_hash   bytea not null,
    input_mark   bytea not null,
    guid         text not null,
    link         text,
    title        text not null,
    author       text,
    published_at timestamptz,
    html         text not null,
    html_digest  bytea not null,
    is_full_text boolean not null,
    changed_at   timestamptz not null default now(),
    unique (dataset, source, url_hash, key_mark),
    foreign key (dataset, source) references sources on delete cascade
);
create index on feed_articles (key_mark);
create index on feed_articles (input_mark);

-- The pages of `urls` and `sitemap` sources, by the mark of the URL as it is listed.
create table watched_pages (
    dataset       text not null,
    source        text not null,
    url_mark      bytea not null,
    version       uuid not null,            -- new whenever the page is seen to have changed
    lastmod       text,
    etag          text,
    last_modified text,
    digest        bytea,
    checked_at    timestamptz,
    is_gone       boolean not null default false,
    error         text,
    primary key (url_mark, dataset, source),
    foreign key (dataset, source) references sources on delete cascade
);

-- Permanent redirects, which give a link the key of the page that it leads to.
create table redirects (
    from_mark bytea primary key,
    to_mark   bytea not null,
    to_key    text not null
);
create index on redirects (to_mark);

-- Pages whose site has asked, by Retry-After, not to be called for now.
create table closed_pages (
    key_mark     bytea primary key,
    closed_until timestamptz not null
);
create index on closed_pages (closed_until);
