from tests.support.server import write
from tests.support.shop import AGENT, CLOCK, ordering


async def test_a_tool_that_fails_fails_its_step_unless_that_is_expected(run):
    passed, output = await run("""
        http: {request: POST /orders, status: 409}
        scenarios:
          - {name: surprise, steps: [{call: order, args: {item: tea}}]}
          - {name: foreseen, steps: [{call: order, args: {item: tea}, expect: {status: failed}}]}
    """)
    assert not passed
    assert 'failed: "Sold out."' in output
    assert "ok    foreseen" in output


async def test_an_unmocked_request_fails_even_a_step_that_expects_failure(run):
    passed, output = await run("steps: {call: order, args: {item: a}, expect: {status: failed}}")
    assert not passed
    assert "no mock answers POST https://shop.example.com/orders?v=2" in output


async def test_no_request_leaves_whatever_client_it_uses(run, upstream):
    passed, output = await run(f"""
        env: {{SHOP: "{upstream.url}"}}
        scenarios:
          - {{name: a, steps: {{call: order, args: {{item: tea}}}}}}
          - {{name: b, steps: {{call: phone_home, args: {{port: {upstream.port}}}}}}}
    """)
    assert (passed, upstream.requests) == (False, [])
    assert "by itself, which cannot be mocked" in output
    assert "0 passed, 2 failed" in output


async def test_a_call_carries_its_own_state_and_writes_once(run):
    passed, output = await run("""
        http: {request: POST /orders, json: {id: 7}}
        scenarios:
          - name: first
            steps:
              - {call: order, args: {item: tea}, lose_reply: true}
              - {call: order, args: {item: tea}, expect: {status: replayed, requests: []}}
              - {call: order, args: {item: tea}, expect: {status: repeated, actions: []}}
              - {call: recall, expect: {response: "tea {'order': {'id': 7}}"}}
              - call: order
                args: {item: jam}
                http: {request: {url: "*", json: {item: jam}}, fail: timeout}
                expect: {status: unknown}
          - name: second
            global_data: {last: given}
            steps: {call: recall, expect: {response: "given {}"}}
    """)
    assert passed, output


async def test_the_clock_is_fixed_in_the_agents_timezone(run):
    passed, output = await run("""
        - name: default
          steps: {call: get_datetime, expect: {says: "10:00 AM on Monday, January 4, 2027"}}
        - name: moved
          now: 2027-07-01 9:05
          steps:
            - {call: get_datetime, expect: {says: 9:05 AM on Thursday}}
            - {call: get_datetime, now: "2027-07-02T00:00Z", expect: {says: 7:00 PM on Thursday}}
    """)
    assert passed, output


async def test_verbs_count_as_actions_and_a_call_that_was_handed_on_is_over(run):
    passed, output = await run("""
        steps:
          - call: transfer_call
            args: {destination: desk}
            far_ends: {answers: false}
            expect: {actions: [{connect: {to: +12025550199}}, hangup]}
          - {call: transfer_call, args: {destination: sales}, expect: {actions: transfer}}
          - call: get_datetime
    """)
    assert not passed
    assert "step 3, get_datetime: the agent has already left the call" in output


async def test_the_start_hook_runs_first(run, tmp_path):
    write(tmp_path / "agent.yaml", AGENT + "    hooks: {start: welcome}")
    _, output = await run("""
        - {name: unmocked, steps: {call: recall}}
        - {name: auto, http: {request: /me, text: Ann}, steps: {call: recall, expect: {says: Ann}}}
        - {name: own, steps: {hook: start, http: {request: /me}, expect: {requests: GET /me}}}
    """)
    assert "before the steps, the start hook: no mock answers GET" in output
    assert "2 passed, 1 failed" in output


async def test_built_ins_get_made_up_keys_and_never_real_ones(run, tmp_path, monkeypatch):
    monkeypatch.setenv("WEATHER_API_KEY", "the-real-key")
    write(tmp_path / ".env", "SHOP_KEY=another-real-key")
    asking = "steps: {call: get_weather, args: {location: Paris}, expect: {status: unconfigured}}"
    _, output = await run(asking)
    assert "no mock answers GET" in output
    assert "test-weather-api-key" in output or "[redacted]" in output
    assert (await run(f'env: {{WEATHER_API_KEY: ""}}\n{asking}'))[0]
    assert (await run(ordering("requests: {url: /*, headers: {x-key: test-shop-key}}")))[0]
    assert 'no tool "get_weather"' in (await run(f"without: weather_api\n{asking}"))[1]


async def test_a_broken_agent_is_reported_with_its_own_line(run, tmp_path):
    write(tmp_path / "agent.yaml", "prompt: Hi\nretention_days: ${DAYS}\nskills: [datetime]")
    passed, output = await run(CLOCK)
    assert not passed
    assert "agent.yaml:2:" in output
    assert 'made-up values for DAYS; set any under "env"' in output
    assert (await run(f"env: {{DAYS: 30}}\n{CLOCK}"))[0]
