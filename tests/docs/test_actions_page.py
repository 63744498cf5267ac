from tests.docs import actions_reference


def test_the_actions_reference_is_current():
    assert actions_reference.PAGE.read_text() == actions_reference.generate(), "run: make docs"
