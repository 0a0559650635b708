"""`/events`: our own events and vendors' messages, by WebSocket or POST, and results back."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from connectors.gateway.access import Access
from connectors.gateway.calls import Calls
from connectors.gateway.outlet import Outlet
from connectors.gateway.phone import HEARTBEAT_S
from connectors.speakers import USUAL_CHANNELS, channel_names
from connectors.vendors.messages import read_message
from connectors.vendors.records import Stream
from streamer import End, Event, InvalidEvent, Rejected, Result, limits, to_json
from streamer.events import media_time
from streamer.results import rejected

_UNREAD_BYTES = 64 * 2**20
_CONVERSATIONS = 100_000  # that one socket hears about
_FAULTS = 1000  # in one POST


@dataclass(eq=False)
class _Client:
    socket: web.WebSocketResponse
    name: str = field(default_factory=lambda: f"socket {uuid4().hex[:8]}")
    unread: asyncio.Queue[bytes] = field(default_factory=asyncio.Queue)
    unread_bytes: int = 0
    hears: dict[str, None] = field(default_factory=dict)
    open: dict[str, float] = field(default_factory=dict)  # its unended calls: how far each is


class Programs:
    def __init__(self, access: Access, calls: Calls, outlet: Outlet) -> None:
        self._access, self._calls, self._outlet = access, calls, outlet
        self.clients: dict[str, _Client] = {}
        self._audiences: dict[str, set[_Client]] = {}

    async def post(self, request: web.Request) -> web.Response:
        self._access.admit(request)
        if self._outlet.crowded:
            raise web.HTTPServiceUnavailable(headers={"Retry-After": "1"})
        accepted, faults, stream = 0, list[Rejected](), _stream(request)
        packed = "msgpack" in request.content_type
        for number, message in enumerate(_messages(await request.read(), packed), 1):
            try:
                self._outlet.put(
                    events := read_message(message, lambda: stream, packed), f"POST item {number}"
                )
                accepted += len(events)
            except InvalidEvent as error:
                faults.append(rejected(error, f"POST item {number}"))
                if len(faults) >= _FAULTS:
                    faults.append(rejected("too many faults; the rest was not read", "POST"))
                    break
            if not number % 100:
                await asyncio.sleep(0)
        body = msgspec.json.encode({"accepted": accepted, "rejected": faults})
        status = 400 if faults and not accepted else 202
        return web.Response(body=body, status=status, content_type="application/json")

    async def connect(self, request: web.Request) -> web.WebSocketResponse:
        self._access.admit(request)
        socket = web.WebSocketResponse(
            heartbeat=HEARTBEAT_S, compress=False, max_msg_size=limits.EVENT_BYTES
        )
        await socket.prepare(request)
        client, stream = _Client(socket), _stream(request)
        self.clients[client.name] = client
        if stream.conversation:
            self._subscribe(client, stream.conversation)
        writer = asyncio.create_task(self._write(client))
        try:
            await self._read(client, stream)
        finally:
            writer.cancel()
            del self.clients[client.name]
            for name in list(client.hears):
                self._unsubscribe(client, name)
            self.end_calls(client)
        return socket

    def announce(self, result: Result) -> None:
        if isinstance(result, Rejected):
            sender = self.clients.get((result.source or "").partition(",")[0])
            audience = {sender} if sender else None
        else:
            audience = self._audiences.get(result.conversation_id)
        for client in audience or ():
            if client.unread_bytes <= _UNREAD_BYTES:
                client.unread.put_nowait(message := to_json(result))
                client.unread_bytes += len(message)

    def end_calls(self, client: _Client) -> None:
        for name in list(client.open):
            if self._calls.leave(name, client.open.pop(name)):
                self._outlet.put([End(conversation_id=name)])

    async def _read(self, client: _Client, stream: Stream) -> None:
        number = 0
        async for message in client.socket:
            if message.type is WSMsgType.ERROR:
                return
            number += 1
            source = f"{client.name}, message {number}"
            packed = message.type is WSMsgType.BINARY and not message.data.lstrip().startswith(b"{")
            try:
                events = read_message(message.data, lambda: stream, packed)
            except InvalidEvent as error:
                self.announce(rejected(error, source))
                events = []
            for event in events:
                self._note(client, event)
            self._outlet.put(events, source)
            await self._outlet.room()
            if not number % 16:
                await asyncio.sleep(0)

    async def _write(self, client: _Client) -> None:
        with suppress(ConnectionError):
            while client.unread_bytes <= _UNREAD_BYTES:
                message = await client.unread.get()
                client.unread_bytes -= len(message) * (client.unread_bytes <= _UNREAD_BYTES)
                await client.socket.send_frame(message, WSMsgType.TEXT)
            await client.socket.close(
                code=WSCloseCode.POLICY_VIOLATION, message=b"results were not being read"
            )

    def _note(self, client: _Client, event: Event) -> None:
        name = event.conversation_id
        self._subscribe(client, name)
        if isinstance(event, End):
            if name in client.open:
                self._calls.leave(name, client.open.pop(name))
        elif name in client.open or len(client.open) < _CONVERSATIONS:
            if name not in client.open:
                self._calls.join(name, media_time(event) or 0, time.time())
            client.open[name] = max(client.open.get(name, 0), media_time(event) or 0)

    def _subscribe(self, client: _Client, name: str) -> None:
        client.hears[name] = client.hears.pop(name, None)
        self._audiences.setdefault(name, set()).add(client)
        if len(client.hears) > _CONVERSATIONS:
            self._unsubscribe(client, next(iter(client.hears)))

    def _unsubscribe(self, client: _Client, name: str) -> None:
        del client.hears[name]
        self._audiences[name].discard(client)
        if not self._audiences[name]:
            del self._audiences[name]


def _stream(request: web.Request) -> Stream:
    given = request.query
    channels = channel_names(given.get("channels")) or USUAL_CHANNELS
    return Stream(given.get("conversation_id", ""), given.get("speaker"), channels)


def _messages(body: bytes, packed: bool) -> Iterator[bytes]:
    """One message, a list of them, or JSON Lines."""
    codec = msgspec.msgpack if packed else msgspec.json
    with suppress(ValueError, RecursionError):
        return map(bytes, codec.decode(body, type=list[msgspec.Raw]))
    with suppress(ValueError, RecursionError):
        return iter([bytes(codec.decode(body, type=msgspec.Raw))])
    return iter([body]) if packed else filter(bytes.strip, body.splitlines())
