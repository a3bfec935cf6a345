"""A folder on an SFTP, SMB or WebDAV server. Each is an fsspec file system, and needs its extra."""
