import pytest

from offhook.dispatch.replies import reply_for
from offhook.telemetry.secrets import Secrets, declaring, keep_secret

SECRET = "key-" + "z" * 997


@pytest.fixture(autouse=True)
def secret():
    with declaring(secrets := Secrets()):
        keep_secret(SECRET)
        yield
    secrets.withdraw()


def test_a_huge_reply_is_cut_and_says_how_long_it_was():
    response = reply_for("a" * 10**6, 100)["response"]
    assert response == "a" * 100 + "... [cut to 100 of 1000000 characters]"


@pytest.mark.parametrize("text", ["a" * 7_990 + SECRET + "a" * 10**6, SECRET * 1_000], ids=len)
def test_no_part_of_a_secret_survives_the_cut_of_a_huge_reply(text):
    assert "key-" not in reply_for(text, 8_000)["response"]
