"""How hard, and how, the planner searches. Importing this does not load Numba."""

from typing import Annotated, Literal

from pydantic import Field

from axpomcp_ros.files.schema import NonNegative, Schema

DEFAULT_SIMULATIONS = 2048
MAX_SIMULATIONS = 1 << 24  # the most that a 32-bit float counts exactly


class Settings(Schema):
    """How a `Planner` searches.

    Args:
        search: "tuned" carries exact beliefs through the tree. "textbook" is Silver and Veness's POMCP.
        simulations: The most for one decision. With neither budget, it is 2,048;
            for "tuned" on a site, enough to be exact.
        seconds: The most for one decision. With both budgets, the search stops at whichever comes first.
        exploration: UCB1's constant, in units of reward. Left out, it is scaled from the model.
    """

    search: Literal["tuned", "textbook"] = "tuned"
    simulations: Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)] | None = None
    seconds: Annotated[float, Field(gt=0, le=3600)] | None = None
    exploration: NonNegative | None = None

    def most_simulations(self, default: int = DEFAULT_SIMULATIONS) -> int:
        return self.simulations or (MAX_SIMULATIONS if self.seconds else default)
