"""From the end of speech on a phone call to its final, with the words recognised by `serve`.

python -m benchmarks.phone_latency STEREO_RECORDING [CALLS...]
"""

import asyncio
import sys
import time
from pathlib import Path

import aiohttp
import numpy as np

from benchmarks import rig
from tests.calls import both_sides
from tests.connectors.gateway.phones import twilio_messages


async def call(client: aiohttp.ClientSession, sides: np.ndarray, name: str, wait_s: float) -> list:
    """The delay of each final, and whether it has words."""
    finals, messages = [], list(twilio_messages(sides, name))
    await asyncio.sleep(wait_s)
    async with (
        client.ws_connect(f"/events?conversation_id={name}") as results,
        client.ws_connect("/twilio") as phone,
    ):
        began = time.monotonic()

        async def speak() -> None:
            for number, message in enumerate(messages):
                await asyncio.sleep(began + number // 2 / 50 - time.monotonic())
                await phone.send_str(message)

        speaking = asyncio.create_task(speak())
        while (result := await results.receive_json())["type"] != "summary":
            if result.get("final"):
                finals.append((time.monotonic() - began - result["end"], bool(result["text"])))
        await speaking
    return finals


async def measure(sides: np.ndarray, count: int) -> None:
    async with rig.gateway() as url, aiohttp.ClientSession(url) as client:
        calls = (call(client, sides, str(n), 7.3 * n / count) for n in range(count))
        finals = [final for each in await asyncio.gather(*calls) for final in each]
    median, p95, most = np.percentile([delay for delay, words in finals if words], [50, 95, 100])
    print(
        f"{count} calls, {len(finals)} finals, {sum(not words for _, words in finals)} wordless:",
        f"median {median:.2f} s, p95 {p95:.2f} s, longest {most:.2f} s",
    )


if __name__ == "__main__":
    for count in sys.argv[2:] or ["1"]:
        asyncio.run(measure(both_sides(Path(sys.argv[1])), int(count)))
