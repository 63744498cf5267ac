import time


def wait_for(condition, seconds=20, what=None, pause=0.02):
    """Poll until the condition gives something true, and return that."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what or condition}"
        time.sleep(pause)
    return result
