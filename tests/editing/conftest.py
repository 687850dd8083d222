import pytest

TEAM = "alice/personal"


@pytest.fixture
def person(yard):
    """Alice herself."""
    return yard.human()


@pytest.fixture
def colleague(yard):
    """Makes a token of another user, who may write in alice/personal."""

    def make(user="bob", **options):
        yard.user("alice")
        yard.user(user)
        yard.shell("grant", vault=TEAM, to=user, role="writer")
        return yard.agent(user, vaults=[TEAM], **options)

    return make
