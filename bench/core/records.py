"""The base of every validated record: immutable, and a misspelt field is an error."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from inkmend.core.errors import BadInput, unknown_name


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def changed(self, **fields: Any) -> Self:
        """A copy with these fields, which are not validated."""
        return self.model_copy(update=fields)

    @classmethod
    def require_known(cls, keys: Iterable[str], source: str = "") -> None:
        for key in keys:
            if key not in cls.model_fields:
                error = unknown_name("key", key, cls.model_fields)
                raise BadInput(f"{source}: {error}") if source else error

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
