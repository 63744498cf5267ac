"""Three of the official SDK's examples, written again in YAML, give the same documents.

The ports are in our own words, so the comparison covers everything except prose and addresses.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from offhook import Harness
from tests.support.oracle import ai_of, document_of

PORTS = sorted((Path(__file__).parent / "sdk_ports").glob("*.yaml"))
PROSE = {"title", "body", "bullets", "text", "question", "prompt", "url", "debug_webhook_url"}
LEFT_OUT = {"description", "web_hook_url", "meta_data_token", "again"}

# The SDK sets up logging for the whole process, so it gets one of its own.
FETCH = """
import json, pathlib, runpy, sys
import signalwire
from starlette.testclient import TestClient

documents = {}
for name in sys.argv[1:]:
    example = runpy.run_path(f"{signalwire.__path__[0]}/_docs/examples/{name}.py")
    [agent] = [kind() for kind in example.values() if kind in signalwire.AgentBase.__subclasses__()]
    login = agent.get_basic_auth_credentials()[:2]
    documents[name] = TestClient(agent.get_app()).get(agent.route or "/", auth=login).json()
pathlib.Path("documents.json").write_text(json.dumps(documents))
"""


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdk")
    command = [sys.executable, "-c", FETCH, *(port.stem for port in PORTS)]
    subprocess.run(command, cwd=folder, check=True)
    return json.loads((folder / "documents.json").read_text())


def outline(value, key=""):
    if isinstance(value, dict):
        return {name: outline(item, name) for name, item in value.items() if name not in LEFT_OUT}
    if isinstance(value, list):
        return [outline(item, key) for item in value]
    return "..." if key in PROSE else value


@pytest.mark.parametrize("port", PORTS, ids=lambda port: port.stem)
async def test_a_port_gives_the_examples_document(port, official):
    async with Harness(config=port, env={}) as harness:
        ours, theirs = outline(document_of(harness.agent)), outline(official[port.stem])

    # docs/from-the-sdk.md lists these differences.
    ai = ai_of(ours)
    del ai["post_prompt"], ai["post_prompt_url"], ai["params"]["local_tz"]
    if "functions" not in ai["SWAIG"]:
        del ai["SWAIG"]
    if ai_of(theirs)["prompt"]["pom"] == []:
        del ai_of(theirs)["prompt"]["pom"], ai["prompt"]["text"]
    assert ours == theirs
