def check_totals(hub):
    """The totals that triggers keep are those that a count gives."""
    assert hub.sql("select * from source_sizes where (documents, with_text) <> (0, 0) order by 1, 2") == hub.sql(
        """select dataset, source, count(*) as documents, count(conversion_id) as with_text from source_documents
           group by 1, 2 order by 1, 2"""
    )
    assert hub.sql("select * from served_sizes where (documents, chunks) <> (0, 0) order by 1, 2, 3") == hub.sql(
        """
        select generation, dataset, source, sum(copies) as n, sum(chunks), count(*)
        from (select dataset, source, record_id, count(*) as copies from source_documents
              where conversion_id is not null and not excluded group by 1, 2, 3) as records
        join publications using (record_id) where chunks > 0 group by 1, 2, 3 order by 1, 2, 3
        """
    )
