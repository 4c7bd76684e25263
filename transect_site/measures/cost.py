"""What model calls cost: as logged, or else estimated from their tokens at list prices."""

import math
from collections.abc import Callable, Iterable, Sequence

from transect_site.measures.prices import BilledTokens, list_price, price_table
from transect_site.run import Call, Run
from transect_site.support.grouping import grouped
from transect_site.tables.measured import CostSum, ModelCall, Priced, RunCost, Subagent, TokenCounts


def call_cost(run: Run, call: Call, measures: TokenCounts) -> Priced:
    # Harnesses log 0 for a model whose price they lack.
    if call.cost and call.cost > 0:
        return Priced(cost=call.cost, cost_basis="logged")
    tokens = _billed_tokens(call, measures)
    cost = list_price(call.model, tokens, call.time or run.started) if tokens else None
    return Priced(cost=cost, cost_basis=None if cost is None else "estimated")


def _billed_tokens(call: Call, measures: TokenCounts) -> BilledTokens | None:
    usage = call.usage
    if measures.context is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    inside = (read if call.cache_in_input else 0) + (written if call.cache_write_in_input else 0)
    reasoning = (usage.reasoning_tokens or 0) if call.reasoning_outside_output else 0
    return BilledTokens(
        uncached=usage.input_tokens - inside,
        cache_read=read,
        cache_write=written,
        output=usage.output_tokens + reasoning,
        context=measures.context,
    )


def total_cost(parts: Iterable[Priced]) -> CostSum:
    """Add up calls or lanes. One estimate makes the sum an estimate, and one gap a lower bound."""
    parts = list(parts)
    costs = [part.cost for part in parts if part.cost is not None]
    if not costs:
        return CostSum()
    has_gap = any(isinstance(part, CostSum) and part.cost_is_partial for part in parts)
    is_estimate = any(part.cost_basis == "estimated" for part in parts)
    return CostSum(
        cost=math.fsum(costs),
        cost_basis="estimated" if is_estimate else "logged",
        cost_is_partial=len(costs) < len(parts) or has_gap,
    )


def cost_of_turns(
    calls: Iterable[ModelCall], subagents: Iterable[Subagent]
) -> Callable[[range], CostSum]:
    """Make a function from the orchestrator's turns to their cost, with all that they launched."""
    own = grouped((call.turn, call) for call in calls)
    launched = grouped((sub.spawn_turn, sub) for sub in subagents)
    return lambda turns: total_cost(p for n in turns for p in (*own[n], *launched.get(n, ())))


def is_billed_to_run(call: ModelCall) -> bool:
    """A scorer's call is not, nor is a request that failed before it used a token."""
    return call.kind != "scorer" and bool(call.kind != "failed" or call.cost or call.context)


def run_cost(run: Run, calls: Sequence[ModelCall]) -> RunCost:
    """The total that the log states, or else the sum of every call but the scorers'."""
    table = price_table() if any(call.cost_basis == "estimated" for call in calls) else None
    own = list(filter(is_billed_to_run, calls))
    logged = math.fsum(call.cost or 0 for call in own if call.cost_basis == "logged")
    # A total that is well below its parts covers only some of the run, as after a resumption.
    if run.reported.cost and run.reported.cost >= 0.99 * logged:
        stated = run.reported.cost
        return RunCost(cost=stated, cost_basis="logged", cost_is_stated=True, price_table=table)
    unrecorded = (Priced() for lane in run.subagents if not run.lane_turns[lane.id])
    return RunCost(**total_cost([*own, *unrecorded]).model_dump(), price_table=table)
