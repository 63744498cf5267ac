"""This module carries a call from one run of `create_agent` to the next."""

from collections.abc import Mapping
from typing import Any

import msgspec

from offhook.dispatch.receipts import is_receipt
from offhook.llm.values import Memory, PastWrite
from offhook.simulator.conversation import Conversation
from offhook.store import ledger
from offhook.store.calls import change_state, read_state
from offhook.store.database import Database
from offhook.store.drivers import Connection


class CallMemory:
    """This reads one call's state and writes into a `Memory`, and puts them back."""

    def __init__(self, database: Database, conversation: Conversation) -> None:
        self._database = database
        self._call = conversation.key
        self._conversation = conversation
        self._data_at_start = dict(conversation.global_data)

    @property
    def data_set(self) -> dict[str, Any]:
        """Return the global data that tools have set, receipts included."""
        now = self._conversation.global_data
        return {name: now[name] for name in now if now[name] is not self._data_at_start.get(name)}

    async def remember(self) -> Memory:
        def read(sql: Connection) -> tuple[dict[str, Any], list[ledger.Write]]:
            return read_state(sql, self._call), ledger.read_all(sql, self._call.call_id)

        # As a write, it waits behind any claim that is still on its way.
        state, writes = await self._database.write(read)
        conversation = self._conversation
        return Memory(
            state=state,
            writes=[_remembered(write) for write in reversed(writes) if write.status != "failed"],
            data_set=self.data_set,
            data_unset=sorted(self._data_at_start.keys() - conversation.global_data.keys()),
            toggles=conversation.progress.toggled,
            context=conversation.context or "",
            step=conversation.step.name if conversation.step else "",
        )

    async def restore(self, memory: Memory, given: Mapping[str, Any]) -> None:
        """Put an earlier run's memory back.

        `given` is the global data of this run's input, which beats what is remembered.
        """
        conversation = self._conversation
        conversation.enter_context(memory.context)
        conversation.enter_step(memory.step)
        conversation.progress.toggled |= memory.toggles
        for name in memory.data_unset:
            conversation.global_data.pop(name, None)
        conversation.global_data |= {**memory.data_set, **given}

        def write(sql: Connection) -> None:
            change_state(sql, self._call, lambda state: state | memory.state)
            known = len(ledger.read_all(sql, self._call.call_id))
            writes = memory.writes
            if not any(past.given for past in writes):
                # The first release kept no order, but `arguments` lists the receipts each had seen.
                writes = sorted(writes, key=lambda past: len(past.arguments))
            for position, past in enumerate(writes, known + 1):
                parts: dict[str, Any] = past._asdict()
                if not past.given:
                    parts |= {"arguments": "{}", "given": past.fingerprint}
                ledger.append(
                    sql, ledger.Write(self._call.call_id, position, agent=self._call.agent, **parts)
                )

        await self._database.write(write)


def _remembered(write: ledger.Write) -> PastWrite:
    """Turn a write into what a later run remembers of it.

    One that is still running counts as unknown, since its end will not be heard of.
    """
    past = PastWrite(*(getattr(write, name) for name in PastWrite._fields))
    status = "unknown" if write.status == "running" else write.status
    return past._replace(status=status, result=_without_actions(write.result))


def _without_actions(result: str) -> str:
    """Strip a stored result of its actions, which can hold a destination's credentials."""
    if not result:
        return result
    stored = msgspec.json.decode(result)
    stored["reply"]["action"] = list(filter(is_receipt, stored["reply"].get("action", ())))
    return msgspec.json.encode(stored).decode()
