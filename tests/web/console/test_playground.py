import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.fakes.models import KEY, FakeOpenAI, Fault, use
from tests.support import clinic, postgres
from tests.support.clinic import effects
from tests.support.phone import client
from tests.support.server import ADMIN, write
from tests.support.waiting import wait_for
from tests.web.console.visitor import HOSTILE, post, visit

DESK = """
prompt: Hi.
skills:
  send_sms: {messages: {map: We are by the mill.}}
  swml_transfer: {patterns: {billing: "+12025550111"}}
  info_gatherer:
    fields: [{name: city}, {name: email, type: email}, {name: pin, sensitive: true}]
"""


@pytest.fixture(autouse=True)
def _no_rehearsal_is_left(office):
    post(f"{office.server.base}/console/playground/start-over")
    yield
    post(f"{office.server.base}/console/playground/start-over")


def tool(server, name):
    return visit(server, "/playground", tool=name)


def booked(office, slot):
    return effects(office.server.folder).count(f"book {slot} None")


def test_a_form_follows_the_schema_and_shows_the_reply_and_actions(office):
    form = tool(office.server, "order")
    controls = [(c.tag, "required" in c.attributes) for c in form.all("[name^=argument]")]
    assert controls == [
        *(("select", True), ("input", True)),
        *(("select", False), ("textarea", False), ("textarea", False)),
    ]
    assert form.texts("[name$=size] option")[1:] == ["small", "large"]

    ran = form.press("Run", size="large", count="2", gift="true", notes='["a"]')
    assert ran.texts(".reply") == ["('large', 2, True, ['a'], None)"]
    assert json.loads(*ran.texts(".sent pre")) == {"say": "One moment."}
    wrong = ran.press("Run", count="many")
    assert wrong.texts(".ran .badge") == ["Bad arguments", "OK"]
    assert wrong.press("Run", count="3").texts(".reply")[0] == "('large', 3, True, ['a'], None)"


def test_a_rehearsal_keeps_its_state_and_caller_and_leaves_no_trace(office):
    server = office.server

    def traces():
        scraped = client.get(f"{server.base}/metrics", auth=ADMIN).text
        return visit(server, "/calls").text, [s for s in scraped.splitlines() if "tool_calls" in s]

    before = traces()
    page = tool(server, "count").press("Run", caller="(312) 555-0177").press("Run")
    assert "State count 2" in page.text
    assert page.follow("who").press("Run").texts(".reply")[0].startswith("+13125550177 to")
    assert page.press("Start over").press("Run").texts(".reply") == ["1"]
    assert traces() == before


def test_a_write_waits_for_a_yes_and_runs_once(office):
    form = tool(office.server, "book")
    assert "This tool is a write" in form.text
    asked = form.press("Review and run", slot="Monday")
    assert "slot Monday" in asked.texts("#question")[0]
    cancelled = asked.press("Cancel")
    assert "was not run" in asked.press("Run the write").texts("#note")[0]
    assert booked(office, "Monday") == 0

    asked = cancelled.press("Review and run", seconds="0.2")
    with ThreadPoolExecutor() as pool:
        pages = list(pool.map(asked.press, ["Run the write"] * 3))
    assert [page.texts(".reply") for page in pages] == [["Booked Monday."]] * 3
    assert booked(office, "Monday") == 1
    assert "offhook_receipt" not in pages[0].html


def test_a_write_is_checked_before_anyone_is_asked(office):
    page = tool(office.server, "book").press("Review and run", slot=" ")
    assert (page.texts(".ran .badge"), page.all("#question")) == (["Bad arguments"], [])


@pytest.mark.parametrize("meanwhile", ["Start over", "Run"])
def test_a_question_is_void_once_the_rehearsal_has_moved_on(office, meanwhile):
    asked = tool(office.server, "book").press("Review and run", slot="Friday")
    tool(office.server, "count").press(meanwhile)
    assert asked.press("Run the write").texts("#note")
    assert booked(office, "Friday") == 0


def test_a_repeated_write_is_offered_again_only_after_another(office):
    def book(slot, **more):
        form = tool(office.server, "book")
        return form.press("Review and run", slot=slot, **more).press("Run the write")

    assert not book("May").all("[name$=again]")
    book("June")
    assert book("May").all("[name$=again]")
    assert booked(office, "May") == 1
    book("May", again="true")
    assert booked(office, "May") == 2


def test_a_caller_that_is_no_number_is_refused_and_the_form_is_kept(office):
    page = tool(office.server, "order").press("Run", size="small", count="7", caller="hello")
    assert ("nothing was run" in page.text, page.all(".ran")) == (True, [])
    assert "'small', 7" in page.press("Run", caller="anonymous").texts(".reply")[0]


def test_each_reply_says_in_plain_words_what_did_and_did_not_happen(serve):
    server = serve(DESK)
    saved = tool(server, "save_info").press("Run", city="Leeds", email="nope", pin="731946")
    assert saved.texts(".ran .badge") == ["Some saved", "Some refused"]
    assert "731946" not in saved.html
    sent = tool(server, "send_sms").press("Review and run", message="map").press("Run the write")
    assert sent.texts(".effects") == [
        "Not carried out here A real call would text +12025550143: We are by the mill."
    ]
    moved = tool(server, "transfer_call").press("Run", destination="billing")
    assert "would be put through to +12025550111" in moved.texts("#latest .effects")[0]
    assert moved.all("#latest details:not([open]) pre")
    assert "the call is over" in moved.press("Run").texts("#note")[0]


def test_the_swml_is_the_real_document_without_its_secrets(serve):
    yaml = """
        prompt: 'Say "a": <b>hello</b>.'
        skills:
          math:
          datasphere_serverless:
            {space: example, project_id: a-project, api_key: a-secret-token, document_id: d}
    """
    server = serve(yaml)
    page, real = visit(server, "/playground/swml"), server.dial()
    shown = page.all("#swml")[0].text()
    [ai] = [verb["ai"] for verb in json.loads(shown)["sections"]["main"] if "ai" in verb]
    assert ai["prompt"] == real.ai["prompt"]
    assert [function["function"] for function in ai["SWAIG"]["functions"]] == list(real.tools)
    assert ai["post_prompt_url"] == f"{server.base}/post_prompt"
    assert "Basic " in json.dumps(real.document)
    assert "Basic " not in shown
    assert "[redacted]" in shown
    assert "only a real call can try it" in tool(server, list(real.tools)[-1]).text


@pytest.fixture
def chat(office):
    return visit(office.server, "/playground/chat").press("Start the call")


def test_the_chat_runs_the_tools_that_the_model_calls(office, chat):
    office.model.replies += [use("calculate", expression="6 * 7"), HOSTILE]
    page = chat.press("Send", text="Six sevens?")
    assert page.texts(".said p") == ["Good day.", "Six sevens?", HOSTILE]
    assert page.texts(".reply") == ["The answer is 42."]


def test_the_chat_holds_writes_back_until_they_are_allowed(office, chat):
    office.model.replies.append(use("book", slot="Sunday"))
    page = chat.press("Send", text="Book Sunday.")
    assert (page.texts(".ran .badge")[-1], booked(office, "Sunday")) == ("Write held back", 0)
    office.model.replies.append(use("book", slot="Sunday"))
    page = page.press("Send", text="Please do.", writes="yes")
    assert (page.texts(".reply")[-1], booked(office, "Sunday")) == ("Booked Sunday.", 1)


def test_the_chat_shows_the_models_failure_without_its_key(office, chat):
    office.model.replies.append(Fault(401, message=f"Bad key {KEY}"))
    page = chat.press("Send", text="Thanks.")
    assert page.all("li.notice.bad")
    assert KEY not in page.html


def test_hanging_up_ends_the_chat(chat):
    page = chat.press("Hang up")
    assert "The caller hung up." in page.text
    assert not page.all("[name=text]")


def test_a_providers_key_is_enough_for_the_chat(serve, tmp_path):
    server = serve("prompt: a")
    assert "needs a model" in visit(server, "/playground/chat").text
    with FakeOpenAI("Hello there.") as model:
        write(tmp_path / ".env", f"OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={model.base_url}")
        wait_for(lambda: "Start the call" in visit(server, "/playground/chat").text)
        page = visit(server, "/playground/chat").press("Start the call").press("Send", text="Hi.")
    assert page.texts(".said p") == ["Hi.", "Hello there."]


def test_a_rehearsal_outlasts_its_process_and_says_when_the_agent_changes(serve, tmp_path):
    first, second = serve(clinic.YAML, files=clinic.FILES), serve()
    tool(first, "count").press("Run")
    tool(first, "book").press("Review and run", slot="a")
    first.stop()
    page = tool(second, "book").press("Run the write").press("Review and run")
    assert "already done" in page.press("Run the write").texts(".reply")[0]
    assert tool(second, "count").press("Run").texts(".reply")[0] == "2"
    assert effects(tmp_path) == ["book a None"]

    write(tmp_path / "agent.yaml", "prompt: [")
    wait_for(lambda: "latest edit has an error" in tool(second, "count").text)
    write(tmp_path / "agent.yaml", "prompt: Hi.\nskills: [math]")
    wait_for(lambda: "The agent was edited" in tool(second, "count").text)
    page = tool(second, "count")
    assert (page.status, page.texts("#note")) == (200, ["The agent no longer has that tool."])
    assert "Booked a." in page.text


def test_replicas_on_postgresql_run_a_confirmed_write_once(serve, tmp_path):
    with postgres.Cluster() as cluster:
        env = {"OFFHOOK_DATABASE_URL": cluster.new_database()}
        replicas = [serve(clinic.YAML, files=clinic.FILES, env=env), serve(env=env)]
        tool(replicas[0], "book").press("Review and run", slot="a", seconds="0.3")
        questions = [tool(replica, "book") for replica in replicas * 2]
        with ThreadPoolExecutor() as pool:
            pages = list(pool.map(lambda page: page.press("Run the write"), questions))
        for replica in replicas:
            replica.stop()
    assert [page.texts(".reply") for page in pages] == [["Booked a."]] * 4
    assert effects(tmp_path) == ["book a None"]


def test_a_write_whose_process_died_is_not_offered_for_a_second_yes(serve, tmp_path):
    dying, other = serve(clinic.YAML, files=clinic.FILES), serve()
    with pytest.raises(httpx.TransportError):
        tool(dying, "book").press("Review and run", slot="die").press("Run the write")
    page = tool(other, "book")
    assert (bool(page.texts("#note")), page.all("#question")) == (True, [])
    assert effects(tmp_path) == ["book die None"]


def test_an_event_that_a_skill_commits_in_a_rehearsal_is_not_delivered(serve, upstream):
    bell = """
        from offhook import Call, Skill, tool

        class Bell(Skill):
            @tool
            async def ring(self, call: Call) -> None:
                await self.data.transaction(lambda data: data.emit("bell.rung", {}, call=call))
    """
    deliver = f"[{{webhook: {{url: '{upstream.url}', events: [bell.rung]}}}}]"
    yaml = f"prompt: Hi.\nskills: [bell]\ndeliver: {deliver}"
    server = serve(yaml, files={"skills/bell.py": bell})
    assert tool(server, "ring").press("Run").texts(".reply") == ["Done."]
    (phone := server.dial()).says("ring")
    wait_for(lambda: upstream.requests)
    server.stop()
    assert [phone.call_id in json.dumps(seen.json) for seen in upstream.requests] == [True]
