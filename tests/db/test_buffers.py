from kh_core.db.embedded import buffers
from kh_core.db.servers import Servers


def test_a_database_that_outgrows_its_buffers_gets_more_unless_its_owner_chose_their_size(
    tmp_path, sql_root, monkeypatch
):
    servers, data = Servers(tmp_path / ".kh", "embedded", sql_root), tmp_path / ".kh" / "knowledge"
    megabytes = "select setting::bigint / 128 from pg_settings where name = 'shared_buffers'"

    def grow_by(size):
        with (data / "base" / "1" / "ballast").open("wb") as sparse:
            sparse.truncate(size * 2**20)

    try:
        with servers.connect("knowledge", "owner") as connection:
            assert connection.execute(megabytes).fetchone()[0] == buffers.USUAL_MB
        servers.down()
        grow_by(buffers.MEMORY_MB)
        assert buffers.USUAL_MB < buffers.grown_mb(data) <= buffers.MEMORY_MB // 4
        grow_by(buffers.USUAL_MB)
        with servers.connect("knowledge", "owner") as connection:
            assert buffers.USUAL_MB < connection.execute(megabytes).fetchone()[0] < buffers.USUAL_MB + 100
            assert not servers.grow()  # it is not worth a restart
            grow_by(buffers.MEMORY_MB)
            monkeypatch.setattr(buffers, "_usable_mb", lambda: 10 * buffers.USUAL_MB)
            with connection.transaction():
                assert not servers.grow()  # it is in use
            assert servers.grow()
        with servers.connect("knowledge", "owner") as connection:
            assert connection.execute(megabytes).fetchone()[0] == 10 * buffers.USUAL_MB // 4
            connection.execute("alter system set shared_buffers = '100MB'")
        assert buffers.grown_mb(data) is None
    finally:
        servers.down()
