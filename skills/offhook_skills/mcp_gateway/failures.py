"""This module says what a failed exchange with a server means, to the model and the operator."""

from collections.abc import Sequence

import httpx2
import mcp
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND, PARSE_ERROR

from offhook import NoAnswer, ServiceError, ToolError, refusal_of
from offhook_skills.mcp_gateway.secrets import ServerSecrets

LARGEST_REPLY = 4 * 1024 * 1024
TOO_LARGE = -41300
"""This is the code of the error that stands in for a child's reply over that size."""

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout)
_ADVICE = {401: "check its headers", 403: "check its headers", 404: "check its url"}


def failure_of_call(
    error: mcp.MCPError, statuses: Sequence[int], secrets: ServerSecrets
) -> ToolError:
    """Word a failed tool call. The error is `uncertain` unless the tool cannot have run."""
    if isinstance(error, mcp.RequestTimeoutError):
        return NoAnswer("timeout", safe=False)
    if _is_too_large(error):
        return NoAnswer("too_large", safe=False)
    if isinstance(error, mcp.ConnectionClosedError):
        if isinstance(error.__cause__, _NEVER_SENT) and not statuses:
            return NoAnswer("unreachable", safe=False)
        return NoAnswer("broken", safe=False)
    if error.code == INVALID_PARAMS:
        return ToolError(f"The service refused that: {secrets.out_of_reply(error.message)}")
    status = statuses[-1] if statuses else 200
    failure = ServiceError(refusal_of(status) if status >= 300 else "refused")
    failure.uncertain = not (300 <= status < 500 or error.code == METHOD_NOT_FOUND)
    return failure


def failure_to_connect(statuses: Sequence[int]) -> ServiceError:
    kind = refusal_of(statuses[-1]) if statuses else "refused"
    return ServiceError("unreachable" if kind == "refused" else kind)


def explain(error: BaseException, statuses: Sequence[int]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FileNotFoundError):
        return 'its command was not found; check it, and put any arguments under "args"'
    if isinstance(error, OSError) and error.strerror:
        return f"its command cannot be run: {error.strerror}"
    if isinstance(error, TimeoutError | mcp.RequestTimeoutError):
        return "it did not answer in time"
    if isinstance(error.__cause__, _NEVER_SENT):
        return "it cannot be reached; check its url, DNS and the firewall"
    if _is_too_large(error):
        return f"its reply is over {LARGEST_REPLY // 1024**2} MiB"
    if statuses and (status := statuses[-1]) >= 300:
        return f"it answered HTTP {status}; {_ADVICE.get(status, 'see its own log')}"
    if isinstance(error, mcp.ConnectionClosedError):
        return "the connection ended"
    # These, like any other exception, may quote a piece of a reply. Half a secret cannot be masked.
    if isinstance(error, mcp.MCPError) and error.code == PARSE_ERROR:
        return "its answer is not MCP; check its url"
    return error.message if isinstance(error, mcp.MCPError) else type(error).__name__


def _is_too_large(error: BaseException) -> bool:
    cause = error.__cause__ and error.__cause__.__cause__
    over_http = isinstance(cause, NoAnswer) and cause.fault == "too_large"
    return over_http or getattr(error, "code", None) == TOO_LARGE
