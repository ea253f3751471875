"""Check outside data against a pydantic model, and say in one line what is wrong."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from stepgraph.core.errors import StepgraphError

M = TypeVar("M", bound=BaseModel)


class Settings(BaseModel):
    """Base of every params section. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validate(model: type[M], data: Any, where: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is both unknown and missing, and the unknown name is the better clue.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "unknown key"
        elif first["type"] == "model_type":
            cause = "should be a mapping of names to values"
        elif isinstance(first["input"], str | int | float):
            cause += f", not {first['input']!r:.60}"
        raise StepgraphError(": ".join(filter(None, [where, field.lstrip("."), cause]))) from None
