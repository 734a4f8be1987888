"""The base of every validated record: immutable, and a misspelt field is an error."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from inkmend.core.errors import BadInput


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls, fields: Mapping[str, Any], source: str = "") -> Self:
        """Validate what a user gave; the BadInput names the field, and `source` if there is one."""
        prefix = f"{source}: " if source else ""
        for key in fields:
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields, n=1)
                hint = (
                    f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(cls.model_fields)}."
                )
                raise BadInput(f"{prefix}unknown key {key!r}. {hint}")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            given = "" if problem["type"] == "missing" else f" is {problem['input']!r}"
            raise BadInput(f"{prefix}{problem['loc'][0]}{given}: {problem['msg'].lower()}") from error
