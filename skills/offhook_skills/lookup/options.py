"""This module defines the options of the `lookup` skill."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from offhook import OneOrMore, Options, ServiceConfig
from offhook.skill.fields import Duration

# YAML reads a heading such as 2027 as a number.
Column = Annotated[str, BeforeValidator(str), Field(min_length=1)]


def _spreadsheet_id(text: str) -> str:
    if not (found := re.fullmatch(r"(?:https://\S+/d/)?([\w-]{10,})(?:[/?#]\S*)?", text.strip())):
        raise ValueError("should be the sheet's address, or the id in it")
    return found[1]


class Verification(Options):
    """This says how a caller proves that a row is theirs."""

    column: Column | None = Field(None, description="The column with each row's PIN.")
    text: Column | None = Field(None, description="The column with the number to text a code to.")
    from_: str | None = Field(None, alias="from", description="The sender; by default the agent.")
    codes_per_hour: int = Field(100, ge=1, description="The most codes to text, to all rows.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.column) == bool(self.text):
            raise ValueError('give either "column" or "text"')
        return self


class LookupConfig(ServiceConfig):
    """These are the options of the `lookup` skill."""

    file: Path | None = Field(None, description="A CSV or Excel file.")
    google_sheet: Annotated[str, AfterValidator(_spreadsheet_id)] | None = Field(
        None, description="A Google Sheet's address, in place of a file."
    )
    sheet: Column | None = Field(None, description="The tab to read, if there are several.")
    by: Column = Field(description="The column whose value the caller gives.")
    say: OneOrMore[Column] = Field(min_length=1, description="The columns that the model is told.")
    verify: Verification | None = Field(
        None, description="A PIN or a texted code to ask for first."
    )
    credentials: Path | None = Field(
        None, description="A service account's key file; by default GOOGLE_APPLICATION_CREDENTIALS."
    )
    refresh: Duration = Field(
        timedelta(seconds=30), description="How old a Google Sheet's copy may be."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.file) == bool(self.google_sheet):
            raise ValueError('give either "file" or "google_sheet"')
        return self
