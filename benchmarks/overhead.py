"""What votary adds to a model's own time: importing it, and a vote against a server that takes 1 s a request.

python benchmarks/overhead.py
"""

import asyncio
import statistics
import subprocess
import sys
import time

from aiohttp import web

import votary

REPEATS = 7


def import_seconds(statement: str) -> float:
    program = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(REPEATS))


async def vote_seconds(*, honours_n: bool) -> float:
    async def complete(request: web.Request) -> web.Response:
        n = (await request.json()).get("n", 1) if honours_n else 1
        await asyncio.sleep(1)
        choices = [{"index": i, "message": {"content": "Answer: 42"}, "finish_reason": "stop"} for i in range(n)]
        return web.json_response({"choices": choices, "usage": {"prompt_tokens": 9, "completion_tokens": 4 * n}})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"

    times = []
    for _ in range(REPEATS + 1):
        start = time.perf_counter()
        result = await votary.ask_async("6 x 7?", model="fake", base_url=url, strategy="vote(n=16)")
        times.append(time.perf_counter() - start)
        assert result.votes == {"42": 16}
    await runner.cleanup()
    return statistics.median(times[1:])  # The first call warms the client.


if __name__ == "__main__":
    print(f"import votary                       {import_seconds('import votary'):.3f} s")
    print(f"from votary import ask              {import_seconds('from votary import ask'):.3f} s")
    print(f"16 samples, the server honours n    {asyncio.run(vote_seconds(honours_n=True)):.3f} s")
    print(f"16 samples, the server ignores n    {asyncio.run(vote_seconds(honours_n=False)):.3f} s")
