"""A language model run by vLLM."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from dllm.errors import DllmError
from dllm.profiles.hub import model_folder, model_identity
from dllm.profiles.jobs import EngineLostError
from dllm.profiles.prompts import PROMPT_TOKENS, Form
from dllm.profiles.writing import Chat

ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",  # An engine never spans machines, so it needn't look for an outside address.
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_LOGGING_LEVEL": "WARNING",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
}
ARGUMENTS = {
    "enable_prefix_caching": True,
    # Left free, a model can spend all its tokens on blanks between the fields.
    "structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": True},
}
# These fit an engine to its machine. A run that is resumed with other values keeps the replies that it has.
FITTING = {
    "enable_prefix_caching",
    "enforce_eager",
    "gpu_memory_utilization",
    "max_num_batched_tokens",
    "max_num_seqs",
    "tensor_parallel_size",
}


def is_installed() -> bool:
    return find_spec("vllm") is not None


@dataclass(frozen=True)
class Vllm:
    name: str
    arguments: dict[str, Any]

    engine = "vllm"

    @property
    def gpus(self) -> int:
        return self.arguments.get("tensor_parallel_size", 1)

    @property
    def identity(self) -> object:
        arguments = {name: value for name, value in (ARGUMENTS | self.arguments).items() if name not in FITTING}
        return self.engine, model_identity(self.name), arguments

    @contextmanager
    def start(self, form: Form) -> Iterator[Chat]:
        if not is_installed():
            raise DllmError("The vllm engine needs vLLM, which the `gpu` extra installs: pip install 'dllm[gpu]'.")
        folder = model_folder(self.name)
        os.environ.update(ENVIRONMENT | dict(os.environ))

        from vllm import LLM, SamplingParams
        from vllm.exceptions import VLLMClientError
        from vllm.sampling_params import StructuredOutputsParams
        from vllm.v1.engine.exceptions import EngineDeadError

        try:
            llm = LLM(folder, **{"max_model_len": PROMPT_TOKENS + form.max_tokens} | ARGUMENTS | self.arguments)
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise DllmError(f"vLLM can't start {self.name!r}: {error}") from None

        def chat(prompts: list[str], temperature: float, seed: int) -> list[str | None]:
            sampling = SamplingParams(
                temperature=temperature,
                seed=seed,
                max_tokens=form.max_tokens,
                structured_outputs=StructuredOutputsParams(json=form.schema),
            )
            try:
                requests = llm.chat([form.messages(prompt) for prompt in prompts], sampling, use_tqdm=False)
            except EngineDeadError:
                raise EngineLostError(
                    "vLLM died, perhaps for lack of memory. The finished batches are cached."
                ) from None
            except (VLLMClientError, ValueError) as error:
                raise DllmError(f"vLLM can't write profiles with {self.name!r}: {error}") from None
            replies = (request.outputs[0] for request in requests)
            return [reply.text if reply.finish_reason == "stop" else None for reply in replies]

        try:
            yield chat
        finally:
            # The embedder, and then training, need the GPU's memory.
            llm.llm_engine.engine_core.shutdown()
