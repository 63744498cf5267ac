from offhook import Harness
from tests.fakes.mcp_service import FakeMcp
from tests.support.manual import save_examples


async def test_the_remote_server_is_reached_with_its_token(tmp_path):
    save_examples("mcp.md", tmp_path)
    with FakeMcp() as fake:
        env = {"LIBRARY_URL": fake.url, "LIBRARY_TOKEN": fake.key}
        async with Harness(config=tmp_path / "remote.yaml", env=env) as h:
            assert list(h.agent.tools) == ["search_catalogue"]
            assert (await h.call("search_catalogue", query="hours")).response == "We open at nine."
