"""Validation of files and parameters, with one plain message for the first fault."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listed, plain, suggestion

Number = Annotated[float, Field(ge=-1e12, le=1e12, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, le=1e12, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Names = Annotated[list[str], BeforeValidator(listed)]  # a node's parameter has commas between them


class Schema(BaseModel):
    """Keys match in any letter case, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, defer_build=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        for key in data:
            if plain(key) not in known:
                raise InputError(f"unknown key '{key}'; {suggestion(key, known)}")
        return {plain(key): value for key, value in data.items()}


S = TypeVar("S", bound=Schema)


def validate(schema: type[S], data: dict[str, Any]) -> S:
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise InputError(_describe(error.errors()[0])) from None


def _describe(fault: Any) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}" if key else str(fault["ctx"]["error"])
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["input"] is None:
        return f"{key} has no value"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{key} should be 'key: value' pairs"
    problem = fault["msg"].removeprefix("Input ").split(", unable to")[0].replace(" after validation", "")
    found = "" if isinstance(fault["input"], list | dict) else f", but is {str(fault['input'])[:60]!r}"
    return f"{key}{' ' if problem.startswith('should') else ': '}{problem}{found}"
