"""How hard, and how, the planner searches. Importing this does not load Numba."""

from typing import Annotated, Literal

from pydantic import Field

from axpomcp_ros.files.schema import NonNegative, Schema

DEFAULT_SIMULATIONS = 2048
MAX_SIMULATIONS = 1 << 24  # the most that a 32-bit float counts exactly


class Settings(Schema):
    """With both budgets, the search stops at whichever comes first. With neither, the model's default."""

    search: Literal["tuned", "textbook"] = "tuned"
    simulations: Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)] | None = None
    seconds: Annotated[float, Field(gt=0, le=3600)] | None = None
    exploration: NonNegative | None = None  # UCB1's constant; scaled from the model if left out

    def most_simulations(self, default: int = DEFAULT_SIMULATIONS) -> int:
        return self.simulations or (MAX_SIMULATIONS if self.seconds else default)
