import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.protocol import large_bodies
from offhook.protocol.large_bodies import LARGE, decode_in_pieces, read_json
from offhook.protocol.requests import MalformedRequest, decode_report

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)
FILLER = b'"filler":"%b"' % (b"a" * LARGE)


@given(VALUES)
def test_json_decoded_in_pieces_is_the_same(value):
    with patch.multiple(large_bodies, LARGE=4, _ITEMS_PER_PIECE=2):
        assert decode_in_pieces(b" " + json.dumps(value, indent=1).encode()) == value


async def test_a_large_answer_is_read_whole():
    value = {"slots": [{"id": n} for n in range(LARGE // 8)]}
    assert await read_json(json.dumps(value).encode()) == value


def test_a_large_report_with_a_broken_character_is_mended():
    assert decode_report(b'{%b,"name":"Jos\xe9"}' % FILLER)["name"] == "Jos\ufffd"


@pytest.mark.parametrize(
    "body",
    [b"{%b", b"[{%b}]", b'{%b,"deep":' + b"[" * 200 + b"]" * 200 + b"}"],
    ids=["cut off", "no object", "too deep"],
)
def test_a_large_report_that_is_malformed_is_refused(body):
    with pytest.raises(MalformedRequest):
        decode_report(body % FILLER)
