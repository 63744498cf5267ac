import asyncio

import pytest

from offhook.outbound import cache
from offhook.outbound.cache import MOST_BYTES, Cache


class Source:
    def __init__(self, size=10):
        self.size, self.fetches, self.error = size, 0, None
        self.ready = asyncio.Event()
        self.ready.set()

    async def __call__(self):
        self.fetches += 1
        await self.ready.wait()
        if self.error:
            raise self.error
        return self.fetches, self.size


async def test_a_value_is_reused_until_it_expires(monkeypatch):
    kept, source = Cache(), Source()
    values = []
    for now in (0, 59, 61):
        monkeypatch.setattr(cache, "monotonic", lambda now=now: now)
        values.append(await kept.get("a", 60, source))
    assert values == [1, 1, 2]


async def test_one_waiter_hanging_up_does_not_fail_the_others():
    kept, source = Cache(), Source()
    source.ready.clear()
    first, *others = [asyncio.create_task(kept.get("a", 60, source)) for _ in range(3)]
    await asyncio.sleep(0)
    first.cancel()
    await asyncio.sleep(0)
    source.ready.set()
    assert await asyncio.gather(*others) == [1, 1]


async def test_a_failure_reaches_every_waiter_and_is_not_kept():
    kept, source = Cache(), Source()
    source.error = error = LookupError()
    asked = [kept.get("a", 60, source) for _ in range(3)]
    assert await asyncio.gather(*asked, return_exceptions=True) == [error] * 3
    source.error = None
    assert await kept.get("a", 60, source) == 2


@pytest.mark.parametrize(("size", "count"), [(MOST_BYTES // 4, 5), (0, 1100)])
async def test_the_oldest_value_makes_room(size, count):
    kept, source = Cache(), Source(size)
    for key in range(count):
        await kept.get(key, 60, source)
    assert await kept.get(count - 1, 60, source) == count
    assert await kept.get(0, 60, source) == count + 1


async def test_a_huge_value_is_not_kept_and_evicts_nothing():
    kept, small, huge = Cache(), Source(), Source(MOST_BYTES)
    await kept.get("small", 60, small)
    assert [await kept.get("huge", 60, huge) for _ in range(2)] == [1, 2]
    assert await kept.get("small", 60, small) == 1
