"""The base of every validated record: immutable, and a misspelt field is an error."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from inkmend.core.errors import BadInput


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def changed(self, **fields: Any) -> Self:
        """A copy with these fields, which are not validated."""
        return self.model_copy(update=fields)

    @classmethod
    def require_known(cls, keys: Iterable[str], source: str = "") -> None:
        for key in keys:
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields, n=1)
                hint = (
                    f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(cls.model_fields)}."
                )
                prefix = f"{source}: " if source else ""
                raise BadInput(f"{prefix}unknown key {key!r}. {hint}")

    @classmethod
    def checked(cls, fields: Mapping[str, Any], source: str = "") -> Self:
        """Validate what a user gave; the BadInput names the field, and `source` if there is one."""
        cls.require_known(fields, source)
        prefix = f"{source}: " if source else ""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            given = "" if problem["type"] == "missing" else f" is {problem['input']!r}"
            reason = problem["msg"].removeprefix("Value error, ")
            raise BadInput(f"{prefix}{problem['loc'][0]}{given}: {reason[0].lower()}{reason[1:]}") from error
