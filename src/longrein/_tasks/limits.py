"""What a task may spend."""

from dataclasses import dataclass

from longrein._core.errors import UsageError
from longrein._core.values import Usage
from longrein.agents import AgentError


@dataclass(frozen=True, kw_only=True)
class Budget:
    max_cost: float | None = None
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        for name, value in (("max_cost", self.max_cost), ("max_tokens", self.max_tokens)):
            if value is not None and not value > 0:
                raise UsageError(f"{name} is {value}.", "Give a number above 0.")

    def exhausted_by(self, usage: Usage) -> AgentError | None:
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        remedy = "Its work so far is kept; continue it with a higher limit."
        if self.max_tokens and tokens >= self.max_tokens:
            return AgentError(
                f"The task used {tokens:,} tokens, and its limit is {self.max_tokens:,}.",
                remedy,
                code="max-tokens",
            )
        if self.max_cost and (usage.cost_usd or 0) >= self.max_cost:
            return AgentError(
                f"The task cost ${usage.cost_usd:.4f}, and its limit is ${self.max_cost:g}.",
                remedy,
                code="max-cost",
            )
        return None
