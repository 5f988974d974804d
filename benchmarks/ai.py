"""The client's CPU time in `longrein.ai`, beside pydantic-ai's model layer alone and its own Agent."""

import asyncio
import contextlib
import gc
import itertools
import multiprocessing
import statistics
import time

import psutil
from anthropic import AsyncAnthropic
from common import show, world
from openai import AsyncOpenAI
from pydantic_ai import Agent, ModelRequest, PartDeltaEvent, direct
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from longrein import ai
from longrein.testing import ScriptedModel

TOKENS, STREAM_ROUNDS = 2000, 24
REQUESTS, REQUEST_ROUNDS = 10, 60
RUNS, WARM_RUNS = 10_000, 2000  # The libraries' bounded caches fill during the warm-up.
LIMIT = 1.15


def serve(connection):
    with ScriptedModel(every_request=True) as model:
        connection.send(model.url)
        while True:
            model.script(*connection.recv())
            connection.send(None)


@contextlib.contextmanager
def server_elsewhere():
    """In a process of its own, so that its CPU time and memory are not counted."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=[theirs], daemon=True)
    process.start()

    def script(*steps):
        ours.send(steps)
        ours.recv()

    try:
        yield ours.recv(), script
    finally:
        process.terminate()
        process.join()


def contenders(provider, model, settings):
    """Ours, the model layer and the Agent: each one whole, and streamed."""
    assistant, agent = ai.Assistant(provider), Agent(model, model_settings=settings)

    async def ours():
        assert (await assistant.prompt("Hi")).text

    async def layer():
        assert (
            await direct.model_request(model, [ModelRequest.user_text_prompt("Hi")], model_settings=settings)
        ).text

    async def theirs():
        assert (await agent.run("Hi")).output

    async def ours_streamed():
        async with assistant.stream("Hi") as stream:
            deltas = [event async for event in stream if isinstance(event, ai.TextDelta)]
            return len(deltas), (await stream.final_response()).text

    async def layer_streamed():
        messages = [ModelRequest.user_text_prompt("Hi")]
        async with direct.model_request_stream(model, messages, model_settings=settings) as stream:
            deltas = [event async for event in stream if isinstance(event, PartDeltaEvent)]
            return len(deltas), stream.get().text

    async def theirs_streamed():
        async with agent.run_stream_events("Hi") as stream:
            events = [event async for event in stream]
        return sum(isinstance(event, PartDeltaEvent) for event in events), events[-1].result.output

    return (ours, layer, theirs), (ours_streamed, layer_streamed, theirs_streamed)


async def cpu_side_by_side(calls, prepare, *, rounds, repeats):
    """Each round's CPU seconds for one call of each, in every order in turn."""
    times = []
    for order in itertools.islice(itertools.cycle(itertools.permutations(calls)), rounds + 1):
        taken = {}
        for call in order:
            prepare()
            started = time.process_time()
            for _ in range(repeats):
                await call()
            taken[call] = (time.process_time() - started) / repeats
        times.append([taken[call] for call in calls])
    return times[1:]  # The first round warms the caches.


def show_cpu(label, times, per):
    ours, *others = (statistics.median(column) * 1e6 / per for column in zip(*times, strict=True))
    for column, (name, limit) in enumerate([("model layer", LIMIT), ("Agent", 1)]):
        ratio = statistics.median(row[0] / row[column + 1] for row in times)
        show(f"{label} / {name}", ratio, limit, "x", f"{ours:.0f} µs against {others[column]:.0f} µs")


async def cpu(name, provider, model, settings, script):
    whole, streamed = contenders(provider, model, {"max_tokens": 4096, **settings})
    long = {"say": "word " * TOKENS}
    for call in streamed:
        script(long)
        deltas, text = await call()
        assert deltas >= TOKENS - 1
        assert text == long["say"]
    times = await cpu_side_by_side(streamed, lambda: script(long), rounds=STREAM_ROUNDS, repeats=1)
    show_cpu(f"{name}: streamed token", times, TOKENS)
    for label, calls in (("request", whole), ("streamed request", streamed)):
        times = await cpu_side_by_side(calls, script, rounds=REQUEST_ROUNDS, repeats=REQUESTS)
        show_cpu(f"{name}: {label}", times, 1)


async def memory(providers, script):
    """Each provider in turn, whole and streamed, with a new assistant for each run."""

    def add(a: int, b: int) -> int:
        return a + b

    async def after(runs):
        for number in range(runs):
            if number % 100 == 0:
                script(*[{"tool": "add", "args": {"a": 1, "b": 2}}, {"say": "3"}] * 10)
            assistant = ai.Assistant(providers[number % 2], tools=[add])
            prompt = f"Question {number}. " * 100
            await (assistant.prompt(prompt) if number % 4 < 2 else assistant.stream(prompt).final_response())
        gc.collect()
        return psutil.Process().memory_info().rss / 2**20, len(gc.get_objects())

    (before, objects_before), (now, objects) = await after(WARM_RUNS), await after(RUNS)
    detail = f"{before:.1f} MB to {now:.1f} MB; {objects - objects_before:+} objects"
    show(f"memory gained over {RUNS:,} runs", now - before, 1, "MB", detail)


async def main(url, script):
    settings = {"api_key": "key", "base_url": url}
    providers = ai.OpenAI("gpt-5-scripted", **settings), ai.Anthropic("claude-scripted", **settings)
    async with AsyncOpenAI(max_retries=0, **settings) as client:
        model = OpenAIResponsesModel(providers[0].model, provider=OpenAIProvider(openai_client=client))
        await cpu("OpenAI", providers[0], model, {"openai_store": False}, script)
    async with AsyncAnthropic(max_retries=0, **settings) as client:
        model = AnthropicModel(providers[1].model, provider=AnthropicProvider(anthropic_client=client))
        await cpu("Anthropic", providers[1], model, {}, script)
    await memory(providers, script)


if __name__ == "__main__":
    with world(), server_elsewhere() as (url, script):
        asyncio.run(main(url, script))
