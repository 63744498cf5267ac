import pytest

from offhook.outbound.client import HttpClient


@pytest.fixture
async def http():
    client = HttpClient()
    yield client
    await client.close()
