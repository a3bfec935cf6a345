from kh_app.server.reader import Reader


def test_a_server_says_nothing_of_its_warming_search_while_the_model_answers(hub, library):
    hub.write_pages(3)
    hub.synchronise()
    assert Reader(library, 1, ["default"]).warm() == []
