"""What Home and a note's page cost the server for a person with 200 vaults, in each of which something waits."""

from statistics import median

from bench.installation import installation, report
from bench.note_page import processor_ms
from support.oauth import PASSWORD, signed_in

_VAULTS = {"few": 6, "many": 200}
_ROUNDS = 40


def run(options):
    with installation(options.full) as yard:
        for user, count in _VAULTS.items():
            yard.user(user, password=PASSWORD)
            agent = yard.agent(user)
            agent.put("Plan.md", "A note.\n")
            for number in range(count - 1):
                name = f"{user}/v{number}"
                yard.shell("create_vault", name=name)
                agent("write_task", vault=name, title="Due", due="2020-01-01", assignee="else" if number % 10 else user)
                agent("remember", vault=name, topic="Tea", content="Green.")
        server = yard.serve_process()
        people = {user: signed_in(yard, server, user) for user in _VAULTS}

        def cost(user, address):
            before = processor_ms(server.process.pid)
            assert people[user].get(address.format(user)).status_code == 200
            return processor_ms(server.process.pid) - before

        cost("few", "/")
        print(f"the first page of a worker: {cost('many', '/v/{}/personal/notes/Plan.md'):.0f} ms")
        for name, address in (("Home", "/"), ("a note's page", "/v/{}/personal/notes/Plan.md")):
            few, many = zip(*([cost(user, address) for user in _VAULTS] for _ in range(_ROUNDS)), strict=True)
            report(f"{name}, 200 vaults over 6", median(many), median(few), "ms")
