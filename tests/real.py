"""Real models for tests."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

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


def _copy_of(hub_id, folder, modelfile):
    from huggingface_hub import snapshot_download

    weights = snapshot_download(hub_id, allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*")
    shutil.copytree(weights, folder, ignore=shutil.ignore_patterns("*_Pooling"))
    (folder / "Modelfile").write_text(modelfile)
    return folder


def _with_mean_pooling(folder):
    """`ollama create` flattens subfolders, so the settings in 1_Pooling have to stand in the model's own config."""
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"pooling_mode_mean_tokens": True}))
    (folder / "modules.json").write_text('[{"type": "sentence_transformers.models.Pooling", "path": "."}]')
    return folder


def _create(folder, env, *flags):
    command = ["ollama", "create", folder.name, *flags]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-300:]


@contextmanager
def serving_ollama(home):
    """It serves the chat model `small` and the embedding model `embedder`."""
    port = free_port()
    settings = {"HOST": f"127.0.0.1:{port}", "MODELS": str(home / "models"), "NO_CLOUD": "1", "NUM_PARALLEL": "4"}
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_CONTEXT_LENGTH": "512"}
    env |= {f"OLLAMA_{name}": value for name, value in settings.items()}

    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log) as process,
    ):
        try:
            for _ in range(300):
                if subprocess.run(["ollama", "list"], env=env, capture_output=True, check=False).returncode == 0:
                    break
                time.sleep(0.2)
            _create(_copy_of(SMALL_MODEL, home / "small", MODELFILE), env, "-q", "q8_0")
            _create(_with_mean_pooling(_copy_of(EMBEDDER, home / "embedder", "FROM .\nPARAMETER num_thread 1")), env)
            yield {"model": "small", "base_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            process.terminate()
    shutil.rmtree(home)
