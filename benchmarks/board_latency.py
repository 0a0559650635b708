"""From sending a transcript to `serve` until Chromium has drawn its result, on a busy board.

python -m benchmarks.board_latency [CALLS]
"""

import asyncio
import sys
import time

import aiohttp
import msgspec
import numpy as np

from benchmarks import rig
from tests.calls import says, turns
from tests.connectors.browser import chromium, chromium_path, opened

SECONDS, TURN_S = 40, 4  # each call has a turn this often
# Notes when each probe is first in the list, at the frame after the one that draws them.
WATCH = """window.seen = {};
new MutationObserver((changes) => {
  for (const change of changes) {
    const row = change.target.matches?.(".call") && change.target.textContent;
    const probe = row && row.match(/probe (\\d+)/);
    if (probe) requestAnimationFrame(() => setTimeout(() => (seen[probe[1]] ??= Date.now())));
  }
}).observe(document.getElementById("calls"), {childList: true, subtree: true});"""


async def measure(url: str, count: int) -> None:
    texts, sent = [turn.text for turn in turns() if turn.speaker == "customer"][:2], {}
    async with (
        chromium(chromium_path()) as browser,
        aiohttp.ClientSession(url) as client,
        client.ws_connect("/board") as stalled,
    ):
        stalled._response.connection.transport.pause_reading()
        page = await opened(browser, f"{url}/#call=call-0")
        await page.evaluate(WATCH)
        began = time.monotonic()
        for number in range(SECONDS * count // TURN_S):
            await asyncio.sleep(began + number * TURN_S / count - time.monotonic())
            lap, call = divmod(number, count)
            metadata = {"queue": f"q{call % 8}"}
            if lap and not number % 11:
                metadata["note"], sent[str(number)] = f"probe {number}.", time.time()
            event = says(
                texts[(lap + call // 7) % 2], "customer", f"call-{call}", metadata=metadata
            )
            (await client.post("/events", data=msgspec.json.encode(event))).release()
        await asyncio.sleep(2)
        seen, rows = await page.evaluate("seen"), await page.locator(".call").count()
        stalled._response.connection.transport.abort()
    delays = [seen[name] - 1000 * at for name, at in sent.items()]
    median, p95, most = np.percentile(delays, [50, 95, 100])
    print(
        f"{rows} calls, {len(delays)} probes:",
        f"median {median:.0f} ms, p95 {p95:.0f} ms, longest {most:.0f} ms",
    )


async def main(count: str = "500") -> None:
    async with rig.gateway("--no-transcribe") as url:
        await measure(url, int(count))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
