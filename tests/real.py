"""Real models for tests."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# Ollama's threads spin while they wait for each other, which on a busy machine is a hundred times slower than one.
MODELFILE = '''FROM .
PARAMETER num_thread 1
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


def require(program, how):
    """Skip where a program is missing, except in CI, which must run everything."""
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: {how}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving_ollama(home):
    from huggingface_hub import snapshot_download

    port = free_port()
    settings = {"HOST": f"127.0.0.1:{port}", "MODELS": str(home / "models"), "NO_CLOUD": "1", "NUM_PARALLEL": "4"}
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_CONTEXT_LENGTH": "512"}
    env |= {f"OLLAMA_{name}": value for name, value in settings.items()}
    weights = snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*")
    source = shutil.copytree(weights, home / "source")
    (source / "Modelfile").write_text(MODELFILE)

    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log) as process,
    ):
        try:
            for _ in range(300):
                if subprocess.run(["ollama", "list"], env=env, capture_output=True, check=False).returncode == 0:
                    break
                time.sleep(0.2)
            subprocess.run(
                ["ollama", "create", "small", "-q", "q8_0"], cwd=source, env=env, capture_output=True, check=True
            )
            yield {"model": "small", "base_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            process.terminate()
    shutil.rmtree(home)
