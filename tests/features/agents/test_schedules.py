from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from keepyard.features.agents.db import job_runs
from support.agents import VAULT, agent_of, edit


def at(yard, moment):
    yard.clock = lambda: datetime.fromisoformat(moment).replace(tzinfo=UTC)


def test_a_cron_job_falls_due_in_its_time_zone_and_missed_times_make_one_job(yard):
    at(yard, "2027-03-26T12:00")
    agent = agent_of(yard, {"schedules/brief.yaml": "prompt: Brief me.\ncron: 0 9 * * *\ntimezone: Europe/Berlin\n"})
    assert agent("claim_job") == {"job": None, "nextDueAt": "2027-03-27T08:00:00.000Z"}
    at(yard, "2027-03-27T08:00")
    job = agent("claim_job")["job"]
    assert job["prompt"] == "Brief me." and agent("claim_job")["job"] is None
    agent("complete_job", id=job["id"], result="Sent.")
    # The clocks go forward that night.
    assert agent("claim_job") == {"job": None, "nextDueAt": "2027-03-28T07:00:00.000Z"}
    at(yard, "2027-04-05T10:00")
    late = agent("claim_job")["job"]
    agent("complete_job", id=late["id"], success=False)
    assert late["dueAt"] == "2027-04-05T07:00:00.000Z" and agent("claim_job")["job"] is None
    assert [(run["state"], run.get("result")) for run in agent.items("list_job_runs")] == [
        ("error", None),
        ("success", "Sent."),
    ]
    edit(yard, "schedules/brief.yaml", "prompt: Brief me.\ncron: 0 9 * * *\nenabled: false\n")
    at(yard, "2027-05-01T10:00")
    assert agent("claim_job") == {"job": None}


def test_a_lease_that_runs_out_passes_the_job_on_a_limited_number_of_times(db_yard):
    at(db_yard, "2027-01-01T00:00")
    first = agent_of(db_yard, {"schedules/once.yaml": "prompt: Go.\nrunAt: 2027-01-01T10:00\ntimezone: Asia/Tokyo\n"})
    db_yard.user("bob")
    db_yard.shell("grant", vault=VAULT, to="bob", role="writer")
    second = db_yard.agent("bob", vaults=[VAULT], toolsets=["all"])
    assert first("claim_job")["job"] is None
    at(db_yard, "2027-01-01T01:00")
    lost = first("claim_job", leaseSeconds=60)["job"]
    first("renew_job", id=lost["id"], leaseSeconds=300)
    at(db_yard, "2027-01-01T01:04")
    assert second("claim_job") == {"job": None, "nextDueAt": "2027-01-01T01:05:00.000Z"}
    assert second.refused("complete_job", id=lost["id"])["code"] == 403
    at(db_yard, "2027-01-01T02:00")
    assert second("claim_job")["job"]["attempt"] == 2
    assert first.refused("complete_job", id=lost["id"])["code"] == 409
    at(db_yard, "2027-01-01T03:00")
    last = first("claim_job")["job"]
    at(db_yard, "2027-01-01T04:00")
    assert first("claim_job") == {"job": None}
    for _ in range(2):
        assert first("complete_job", id=last["id"], result="late\0")["result"] == "late"
    assert [run["state"] for run in first.items("list_job_runs")] == ["success", "expired", "expired"]


def test_runs_of_one_schedule_never_overlap(yard):
    at(yard, "2027-01-01T00:00:30")
    agent = agent_of(yard, {"schedules/often.yaml": "prompt: Go.\ncron: '* * * * *'\n"})
    at(yard, "2027-01-01T00:01:30")
    job = agent("claim_job")["job"]
    at(yard, "2027-01-01T00:05:30")
    assert agent("claim_job")["job"] is None
    agent("complete_job", id=job["id"])
    assert agent("claim_job") == {"job": None, "nextDueAt": "2027-01-01T00:06:00.000Z"}


def test_clients_on_two_workers_never_claim_the_same_job(db_yard):
    names = [f"job{number:02}" for number in range(24)]
    agent = agent_of(db_yard, {f"schedules/{name}.yaml": "prompt: Go.\nrunAt: 2020-01-01\n" for name in names})
    servers = [db_yard.serve_process(), db_yard.serve()]
    clients = [server.http(agent) for server in servers * 2]
    for client in clients:
        assert len(client.get(f"/api/v1/vaults/{VAULT}/agent/schedules").json()["items"]) == len(names)

    def drain(client):
        claimed = []
        while job := client.post(f"/api/v1/vaults/{VAULT}/agent/jobs", json={}).json()["job"]:
            claimed.append(job["schedule"])
        return claimed

    with ThreadPoolExecutor(len(clients)) as pool:
        assert sorted(name for claimed in pool.map(drain, clients) for name in claimed) == names


def test_a_jobs_report_is_kept_whole_or_refused_and_the_log_pages_by_size(yard):
    files = {f"schedules/{name}.yaml": "prompt: Go.\nrunAt: 2020-01-01T10:00\n" for name in "abc"}
    agent, report = agent_of(yard, files), "Found. " * 7000
    for _ in files:
        job = agent("claim_job")["job"]
        assert "note" in agent.refused("complete_job", id=job["id"], result=report * 2)["error"]
        agent("complete_job", id=job["id"], result=report)
    page = agent("list_job_runs")
    rest = agent.items("list_job_runs", cursor=page["cursor"])
    assert len(rest) == 1 and [run["result"] for run in page["items"] + rest] == [report] * 3


def test_a_schedule_keeps_only_its_last_runs_and_takes_none_of_anothers(db_yard, monkeypatch):
    monkeypatch.setattr(job_runs, "KEPT", 2)
    at(db_yard, "2027-01-01T00:30")
    once, hourly = "prompt: Go.\nrunAt: 2027-01-01T00:45\n", "prompt: Go.\ncron: 0 * * * *\n"
    agent = agent_of(db_yard, {"schedules/once.yaml": once, "schedules/hourly.yaml": hourly})
    for time in ("00:50", "01:00", "02:00", "03:00", "04:00"):
        at(db_yard, f"2027-01-01T{time}")
        agent("complete_job", id=agent("claim_job")["job"]["id"], result=time)
    assert [run["result"] for run in agent.items("list_job_runs")] == ["04:00", "03:00", "00:50"]
