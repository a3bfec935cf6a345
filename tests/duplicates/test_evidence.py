"""Only what is a version beyond doubt is confirmed unseen."""

from tests.support.hub import prose


def test_automatic_confirmation_needs_evidence_of_a_version(hub):
    hub.dataset["duplicates"] = {"confirm": "automatic"}
    hub.save()
    for number in (2041, 2042):
        hub.write(f"Invoice {number}.md", f"# Invoice {number}\n\ninvoiced {prose('invoice', 80)} Total {number * 3}")
    for month in ("2026-03", "2026-04"):
        hub.write(
            f"report {month}.md", f"---\ndate: {month}-28\n---\n# Sales\n\nreported {prose('report', 80)} {month}"
        )
    for version in (1, 2):
        hub.write(f"policy v{version}.md", f"# Leave\n\nholiday {prose('policy', 80)} {20 + version} days")
    hub.kh("ingest")
    assert [len(hub.found(word)) for word in ("invoiced", "reported", "holiday")] == [2, 2, 1]
    assert sorted(pair["state"] for pair in hub.json("duplicates")) == ["confirmed", "proposed", "proposed"]


def test_monthly_reports_that_each_say_when_they_were_revised_stay_proposals(hub):
    hub.dataset["duplicates"] = {"confirm": "automatic"}
    hub.save()
    for month in ("2026-03", "2026-04"):
        hub.write(f"report {month}.md", f"# Sales\n\nLast revised {month}-28\n\nreported {prose('report', 80)}")
    for year in (2025, 2026):
        hub.write(f"leave {year}.md", f"# Leave\n\nEffective 1 May {year}\n\nholiday {prose('policy', 80)}")
    hub.synchronise()
    hub.kh("duplicates")
    assert [len(hub.found(word)) for word in ("reported", "holiday")] == [2, 1]


def test_files_that_differ_in_a_sign_or_in_folder_and_substance_are_never_confirmed_unasked(hub):
    hub.dataset["duplicates"] = {"confirm": "automatic"}
    hub.save()
    for name, limits in {"a": "-5 °C, < 40%, £500", "b": "+5 °C, > 40%, $500"}.items():
        hub.write(f"{name}.md", f"storage at {limits}. {prose('storage', 900)}")
    for country, year in {"germany": 2025, "norway": 2026}.items():
        hub.write(f"{country}/holiday.md", f"# Leave\n\nEffective 1 May {year}\n\nholiday {prose('leave', 80)}")
    for customer, name in {"acme": "contract", "globex": "contract v2"}.items():
        hub.write(f"{customer}/{name}.md", f"# Contract\n\nagreed {prose('contract', 80)} Fee: {len(customer)}00")
        hub.write(f"terms/{customer}.md", f"---\ncustomer: {customer}\n---\nwarranty {prose('terms', 80)}")
    hub.write("north/rota.md", f"**rota** {prose('rota', 80)}")
    hub.write("south/rota.md", f"rota {prose('rota', 80)}")
    hub.synchronise()
    printed = hub.kh("duplicates").out
    assert [len(hub.found(word)) for word in ("storage", "holiday", "agreed", "warranty", "rota")] == [2, 2, 2, 2, 1]
    assert "99% alike\n  older  a.md" in printed

    hub.write("south/rota.md", f"rota {prose('rota', 80)} Not on Sundays.")
    hub.synchronise()
    assert len(hub.found("rota")) == 2
