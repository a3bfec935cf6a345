"""The workspaces that stand for the users, groups and domains of a mirrored permission."""

PREFIX = "acl:"
USER, GROUP, DOMAIN = (f"{PREFIX}{kind}:" for kind in ("user", "group", "domain"))


def named(kind: str, *names: object) -> set[str]:
    """Only ASCII letters lose their case: lowering others could turn one person's address into another's."""
    return {kind + name.encode(errors="replace").lower().decode() for name in names if name and isinstance(name, str)}
