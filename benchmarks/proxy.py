"""The proxy under load, on loopback, before a fake upstream that takes 1 s a request and refuses `n`.

python benchmarks/proxy.py [--optillm PATH_TO_ITS_COMMAND] [--only latency,crowd,memory,faults]
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import re
import resource
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from statistics import median

import aiohttp
from aiohttp import web

SAMPLES, CLIENTS, BURSTS = 8, 25, 8
QUESTION = {"model": "fake", "messages": [{"role": "user", "content": "What is 6 * 7?"}]}


def serve_upstream(listener):
    chance = random.Random(0)

    async def complete(request):
        body = await request.json()  # The proxy passes `delay` and `failing` on, as it does any unknown field.
        if body.get("n", 1) > 1:
            return web.json_response({"error": {"message": "n must be 1"}}, status=400)
        await asyncio.sleep(body.get("delay", 1))
        if chance.random() < body.get("failing", 0):
            return web.json_response({"error": {"message": "Overloaded"}}, status=chance.choice([429, 500, 503]))
        message = {"role": "assistant", "content": f"Six sevens, try {chance.random()}.\nAnswer: 42"}
        usage = {"prompt_tokens": 20, "completion_tokens": 15, "total_tokens": 35}
        return web.json_response(
            {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}
        )

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, sock=listener, backlog=4096, print=None)


@contextmanager
def running(*command):
    """Start a server with `--port` added, and give its URL once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": os.environ | {"OPENAI_API_KEY": "none"}}
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], **quiet) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


async def post(session, url, **fields):
    async with session.post(f"{url}/v1/chat/completions", json=QUESTION | fields) as reply:
        return reply.status, await reply.json(), reply.headers


async def median_latency(ask, bursts=BURSTS):
    async def timed():
        start = time.perf_counter()
        assert {status for status, *_ in await ask()} == {200}
        return time.perf_counter() - start

    rounds = [await asyncio.gather(*(timed() for _ in range(CLIENTS))) for _ in range(bursts + 1)]
    return median(seconds for burst in rounds[1:] for seconds in burst)  # The first burst warms up.


async def latency(session, proxy, upstream, optillm):
    direct = await median_latency(lambda: asyncio.gather(*(post(session, upstream) for _ in range(SAMPLES))))
    ours = await median_latency(lambda: asyncio.gather(post(session, proxy)))
    print(f"{CLIENTS} clients, median: direct {direct:.3f} s, votary {ours:.3f} s ({ours / direct:.2f}x)")
    if optillm:
        with running(optillm, "--base-url", f"{upstream}/v1") as peer:
            fields = {"model": "majority_voting-fake", "k": SAMPLES}
            theirs = await median_latency(lambda: asyncio.gather(post(session, peer, **fields)), bursts=2)
        print(f"optillm majority_voting {theirs:.3f} s ({theirs / direct:.2f}x)")


async def crowd(session, proxy, *_):
    replies = await asyncio.gather(*(post(session, proxy) for _ in range(1000)))
    assert all("Retry-After" in headers if status == 429 else body["choices"] for status, body, headers in replies)
    print("1,000 clients at once, by status:", dict(Counter(status for status, *_ in replies)))


async def memory(session, proxy, *_):
    async def client():
        for _ in range(100):
            assert (await post(session, proxy, delay=0, votary={"strategy": "vote(n=2)"}))[0] == 200

    sizes = []
    for _ in range(10):
        await asyncio.gather(*(client() for _ in range(20)))
        async with session.get(f"{proxy}/metrics") as reply:
            sizes.append(round(float(re.search(r"\nprocess_resident_memory_bytes (.*)", await reply.text())[1]) / 1e6))
    print("MB after each 2,000 of 20,000 requests (2 samples each, no delay):", *sizes)


async def faults(session, proxy, *_):
    async def client():
        return [await post(session, proxy, failing=0.2) for _ in range(5)]

    replies = [reply for each in await asyncio.gather(*(client() for _ in range(60))) for reply in each]
    whole = sum(status == 200 and body["votary"]["usage"]["samples"] == SAMPLES for status, body, _ in replies)
    print(f"With 20% of upstream calls failing, {whole} of {len(replies)} requests got all {SAMPLES} samples")


async def measure(names, *servers):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        for name in names:
            await {"latency": latency, "crowd": crowd, "memory": memory, "faults": faults}[name](session, *servers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--optillm")
    parser.add_argument("--only", default="latency,memory,crowd,faults")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    upstream = f"http://127.0.0.1:{listener.getsockname()[1]}"
    multiprocessing.Process(target=serve_upstream, args=[listener], daemon=True).start()
    flags = ["--base-url", f"{upstream}/v1", "--model", "fake", "--strategy", f"vote(n={SAMPLES})"]
    with running(sys.executable, "-m", "votary", "serve", *flags) as proxy:
        asyncio.run(measure(arguments.only.split(","), proxy, upstream, arguments.optillm))
