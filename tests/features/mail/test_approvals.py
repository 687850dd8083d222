from support.mail import Mailbox, link_in


def team(yard):
    for name, role in (("alice", None), ("bob", "writer"), ("reader", "reader")):
        yard.user(name, email=f"{name}@example.org")
        if role:
            yard.shell("grant", vault="alice/personal", to=name, role=role)
    return Mailbox(yard), yard.agent()


def ask(agent, name):
    return agent("write_note", path=f"rules/{name}.md", content="Confidential.")["id"]


def told(mailbox):
    return sorted(message.recipients[0].partition("@")[0] for message in mailbox.deliver())


def test_a_runaway_agent_sends_one_message_to_each_who_can_decide(db_yard, later):
    mailbox, agent = team(db_yard)
    for number in range(10):
        ask(agent, f"plan{number}")
    assert mailbox.deliver() == []
    later(minutes=3)
    messages = mailbox.deliver()
    assert sorted(each.recipients[0] for each in messages) == ["alice@example.org", "bob@example.org"]
    text = messages[0].as_string()
    assert "alice/personal: 10" in text and link_in(messages[0]) == "/approvals"
    assert "Confidential" not in text and "plan" not in text
    for number in range(3):
        ask(agent, f"more{number}")
        later(hours=2)
        assert mailbox.deliver() == []
    ask(db_yard.agent(label="another"), "other")
    later(minutes=3)
    assert told(mailbox) == ["alice", "bob"]


def test_no_one_is_told_of_what_is_decided_or_no_longer_theirs(yard, later):
    mailbox, agent = team(yard)
    yard.human()("approve", id=ask(agent, "quick"))
    later(minutes=3)
    assert mailbox.deliver() == []
    ask(agent, "slow")
    later(minutes=3)
    mailbox.refusals = ["451 Later"] * 2
    assert mailbox.deliver() == []
    yard.shell("revoke_grant", vault="alice/personal", to="bob")
    later(minutes=3)
    assert told(mailbox) == ["alice"]


def test_word_of_approvals_goes_only_to_a_confirmed_address_whose_owner_wants_it(yard, later):
    mailbox, agent = team(yard)
    yard.user("root", admin=True)
    yard.human("root")("add_user", name="carol", email="root@example.org")
    yard.shell("grant", vault="alice/personal", to="carol", role="writer")
    yard.human()("set_user_settings", settings={"mail_about_approvals": False})
    ask(agent, "style")
    later(minutes=3)
    assert told(mailbox) == ["bob"]
