"""This module holds the skill that has SignalWire search DataSphere by itself."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from offhook import Tool
from offhook_skills._lookups import QueryText
from offhook_skills.datasphere import FOUND, NOT_FOUND, SEARCH, KnowledgeBase

FAILED = "The knowledge base could not be searched just now. Do not guess the answer."


class DatasphereServerless(KnowledgeBase):
    """Searches the documents in SignalWire DataSphere, from SignalWire's side.

    The SWML document carries the API token to it.
    """

    def tools(self) -> Iterable[Tool]:
        offered = Tool.from_function(search_datasphere)
        if self.missing_env():  # The call then comes here, and is told what is missing.
            return [offered]
        return [replace(offered, handler=None, platform={"data_map": self._data_map()})]

    def _data_map(self) -> dict[str, Any]:
        config = self.config
        webhook = {
            "method": "POST",
            "url": (config.base_url or config.space_url) + SEARCH,
            "headers": {"Authorization": config.authorization, "Content-Type": "application/json"},
            "params": config.search("${args.query}"),
            # Unless http_code is listed, the platform takes any status for a success.
            "error_keys": ["error", "errors", "http_code"],
            "foreach": {
                "input_key": "chunks",
                "output_key": "found",
                "max": config.max_results,
                "append": "\n\n${this.text}",
            },
            # An expression's output is expanded twice, so no outside text goes in it.
            "expressions": [
                {
                    "string": "hit:${chunks[0].document_id}",
                    "pattern": "^hit:$",
                    "output": {"response": NOT_FOUND},
                }
            ],
            "output": {"response": FOUND + "${found}"},
        }
        return {"webhooks": [webhook], "output": {"response": FAILED}}


async def search_datasphere(query: QueryText) -> str:
    """Search the knowledge base.

    Args:
        query: The question, in a sentence.
    """
    return FAILED
