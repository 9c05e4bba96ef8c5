"""A model in this process, answering as an endpoint would."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from dubito.errors import RecordError
from dubito.gateway.replies import Refusal
from dubito.gateway.upstream import Answering
from dubito.generations import Generation
from dubito.protocols import Completion, Request
from dubito.sampling import seed_for

_UNSUPPORTED = ("tools", "functions", "logprobs", "logit_bias", "audio")


class _Parameters(BaseModel):
    n: int = 1
    temperature: float = Field(0, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    seed: int | None = None
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | list[str] = []


def wants_json(body: Mapping[str, Any]) -> bool:
    """Whether a request asks for structured output."""
    return (body.get("response_format") or {}).get("type", "text") != "text"


async def answer_locally(
    body: Mapping[str, Any],
    generate: Callable[[Request], "asyncio.Future[Completion]"],
) -> Answering:
    """It is greedy unless the caller sets a temperature."""
    for name in [*filter(body.get, _UNSUPPORTED), *["response_format"] * wants_json(body)]:
        raise Refusal(400, f"A local model does not support '{name}'. Serve one at --base-url.")
    try:
        asked = _Parameters.model_validate({k: v for k, v in body.items() if v is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise Refusal(400, f"{problem['loc'][0]}: {problem['msg']}.") from None
    seed = secrets.randbits(32) if asked.seed is None else asked.seed
    request = Request(
        messages=body["messages"],
        # Draws below 0 are no sample's, whatever the seed.
        seeds=tuple(seed_for(seed, -number) for number in range(asked.n)),
        temperature=asked.temperature,
        top_p=asked.top_p,
        max_tokens=asked.max_completion_tokens or asked.max_tokens,
    )
    try:
        completion = await generate(request)
    except RecordError as error:
        raise Refusal(400, str(error)) from None
    stops = [asked.stop] if isinstance(asked.stop, str) else asked.stop
    cost = completion.cost
    reply = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body["model"],
        "choices": [_choice(n, each, stops) for n, each in enumerate(completion.generations)],
        "usage": {
            "prompt_tokens": cost.prompt_tokens,
            "completion_tokens": cost.completion_tokens,
            "total_tokens": cost.prompt_tokens + cost.completion_tokens,
        },
    }
    return Answering(200, "application/json", {}, _once(to_json(reply)))


def _choice(index: int, generation: Generation, stops: list[str]) -> dict[str, Any]:
    text = generation.text
    end = min((text.index(stop) for stop in stops if stop and stop in text), default=None)
    return {
        "index": index,
        "message": {"role": "assistant", "content": text[:end]},
        "logprobs": None,
        "finish_reason": (generation.finish_reason or "stop") if end is None else "stop",
    }


async def _once(body: bytes) -> AsyncIterator[bytes]:
    yield body
