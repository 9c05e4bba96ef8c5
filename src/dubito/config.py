"""Every setting of a checker, with its default."""

import math
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from dubito.errors import UsageError

# The command line reads its defaults here, so nothing heavy is imported.
if TYPE_CHECKING:
    from dubito.calibration.calibration import Calibration
    from dubito.pipeline.detector import Scorer
    from dubito.protocols import LanguageModel, NliModel, TextScorer

DEFAULT_DETECTOR = "consensus"
DEFAULT_SAMPLES = 10
MIN_SAMPLES = 2
MAX_SAMPLES = 1_000

Rewriter = Literal["rules", "llm"]
Dtype = Literal["float32", "bfloat16", "float16", "int8"]

_DEVICE = re.compile(r"(cpu|cuda|mps|xpu)(:\d+)?")


@dataclass(frozen=True)
class Config:
    """The settings.

    Args:
        model: Writes answers and samples that a record lacks. With `base_url`, a name at that
            endpoint; otherwise a folder or owner/name runs locally and a bare name goes to OpenAI.
        detectors: Names with settings, or detector objects. The first sets risk and decision.
            By default `consensus`, or those that the calibration was fitted on.
        calibration: From `dubito calibrate`; it replaces the shipped risks and thresholds.
        hedge: Also reword each answer to its confidence, as `hedged`. True or `rules` calls no
            LLM for that; with `llm`, `model` words it.
        nli_model: A checkpoint, `llm` to let `model` judge, or `llm:NAME`.
        proxy_model: Scores text which came without logprobs: a local model, `llm` for `model` at an
            endpoint with prompt logprobs, or `llm:NAME`.
        probe: A folder from `dubito probe`, for the detectors that read hidden states.
        dtype: The precision of local language models. By default float32 on a CPU, and the
            checkpoint's own on a GPU. int8 is for a CPU, and applies to NLI too.
        samples: Exact for the papers' detectors, a cap for `consensus`. By default every
            supplied sample is used, and up to 10 are drawn.
        temperature: Of the samples. The main answer is always greedy.
        top_p: Of the samples. By default 1 at an endpoint; a local model takes 0.9 of its 50
            likeliest tokens, as in the semantic entropy paper.
        max_tokens: The limit on each answer and sample.
        max_sample_tokens: The limit on all of one record's samples together.
        concurrency: The most requests in flight at an endpoint.
        timeout: Seconds to wait for one request.
        cache: Keep generations on disk: True for the user's cache folder, or a file's path.
    """

    model: str | LanguageModel | None = None
    _: KW_ONLY
    detectors: str | Sequence[str | Scorer] | None = None
    calibration: Calibration | str | Path | None = None
    hedge: bool | Rewriter | None = False
    base_url: str | None = field(default=None, repr=False)  # It may hold a password.
    api_key: str | None = field(default=None, repr=False)
    nli_model: str | NliModel | None = None
    proxy_model: str | TextScorer | None = None
    probe: str | Path | None = None
    device: str | None = None
    dtype: Dtype | None = None
    samples: int | None = None
    temperature: float = 1.0
    top_p: float | None = None
    seed: int = 0
    max_tokens: int | None = None
    max_sample_tokens: int | None = None
    concurrency: int = 8
    timeout: float = 120
    cache: bool | str | Path = False

    @property
    def rewriter(self) -> Rewriter | None:
        """What rewords the answers, if anything does."""
        return "rules" if self.hedge is True else self.hedge or None

    def sample_limit(self, supplied: int) -> int:
        """The most samples that a record with this many of its own is judged by."""
        return self.samples or max(DEFAULT_SAMPLES, supplied)

    def __post_init__(self) -> None:
        if self.hedge not in (True, False, None, "rules", "llm"):
            raise UsageError(f"hedge must be True, 'rules' or 'llm', not {self.hedge!r}.")
        if self.hedge == "llm" and not self.model:
            raise UsageError("Hedging by llm needs the `model` setting, to word the hedges.")
        if self.nli_model == "llm" and not self.model:
            raise UsageError(
                "With llm as the `nli_model` setting, give the `model` setting too. Or name the "
                "judge: llm:NAME."
            )
        if self.proxy_model == "llm" and not isinstance(self.model, str):
            raise UsageError(
                "With llm as the `proxy_model` setting, give a name as the `model` setting too. Or "
                "name the proxy: llm:NAME."
            )
        if self.device is not None and not _DEVICE.fullmatch(self.device):
            raise UsageError(f"Unknown device '{self.device}'. Use cpu, cuda, cuda:1 or mps.")
        if self.dtype not in (None, *get_args(Dtype)):
            raise UsageError("The `dtype` setting must be float32, bfloat16, float16 or int8.")
        if self.concurrency < 1 or not self.timeout > 0:
            raise UsageError("The `concurrency` setting and the `timeout` setting must be above 0.")
        if self.samples is not None and not MIN_SAMPLES <= self.samples <= MAX_SAMPLES:
            raise UsageError(
                f"The `samples` setting must be from {MIN_SAMPLES} to {MAX_SAMPLES:,}: agreement "
                "cannot be measured on fewer."
            )
        if not (math.isfinite(self.temperature) and self.temperature > 0):
            raise UsageError(
                "The `temperature` setting must be above 0. At 0 every sample is a copy of the "
                "answer, and every answer would be accepted."
            )
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise UsageError("The `top_p` setting must be above 0 and at most 1.")
        for name in ("max_tokens", "max_sample_tokens"):
            if (limit := vars(self)[name]) is not None and limit < 1:
                raise UsageError(f"The `{name}` setting must be at least 1.")
