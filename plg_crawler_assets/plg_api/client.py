"""The PLG client: the one layer that tries a request again."""

import asyncio
import contextlib
import random
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import httpx
from pydantic import ValidationError

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.time import Backoff
from plg_crawler_assets.plg_api.dialect import Request, load_dialect
from plg_crawler_assets.plg_api.pacing import OwnTimetable, RequestCap, Slot, Stagger, Timetable
from plg_crawler_assets.plg_api.transport import (
    Gate,
    Kind,
    Reply,
    Withheld,
    exchange,
    prepare,
    redact,
)
from plg_crawler_assets.settings import OAUTH_SETTINGS, Settings

if TYPE_CHECKING:
    from plg_crawler_assets.plg_api.oauth import ClientCredentials

T = TypeVar("T")

TRIES = 4
MAX_WAIT_SECONDS = 300
# Of 429s and 503s that name no wait, in a row. It matters where waits are scaled down to nothing.
_MAX_SLOW_DOWNS = 20
_SHOWN_CHARACTERS = 300
_SEARCHED_BYTES = 2**16  # longer than any token, so that none is shown for being cut in two
_MAX_MISSED_SLOTS = 50
_KEEP_ALIVE_SECONDS = 5
# A request waits for its slot on its connection, which the server must not close as idle just then.
_CAPPED_KEEP_ALIVE_SECONDS = 1


class PlgClient:
    """Checks the settings at once, and connects only in a session."""

    def __init__(
        self,
        settings: Settings,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if settings.plg_api_url is None:
            raise SyncError(
                "Set PLG_API_URL and PLG_API_TOKEN (see .env.example), or try `plg-crawler demo`."
            )
        self.settings, self.sleep, self.clock = settings, sleep, clock
        try:
            self.url = httpx.URL(settings.plg_api_url.get_secret_value())
        except httpx.InvalidURL:
            raise SyncError("PLG_API_URL is not a valid address.") from None
        self.address = str(self.url.copy_with(userinfo=b"", query=None))  # safe to show
        self.dialect = load_dialect(settings)
        self._own_timetable = OwnTimetable()
        self.oauth: ClientCredentials | None = None
        if any(getattr(settings, name) for name in OAUTH_SETTINGS):
            from plg_crawler_assets.plg_api import oauth

            self.oauth = oauth.ClientCredentials(settings, TRIES)
        else:
            self.dialect.headers()

    @contextlib.asynccontextmanager
    async def session(
        self, console: Timetable | None, workers: int = 1
    ) -> AsyncIterator["Session"]:
        """`console` is the one that the requests are for, since they count against its cap."""
        async with contextlib.AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(c) for c in self._clients(workers)]
            yield Session(self, clients, console or self._own_timetable)

    def _clients(self, count: int) -> list[httpx.AsyncClient]:
        """One for each worker: httpx's shared pool slows down with every connection in it."""
        # Half the time for connecting, so that a slow connection leaves PLG time to answer.
        timeout = httpx.Timeout(None, connect=self.settings.plg_timeout_seconds / 2)
        headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
        headers["User-Agent"] = "plg-crawler-assets"
        capped = self.settings.plg_max_requests_per_second
        limits = httpx.Limits(
            keepalive_expiry=_CAPPED_KEEP_ALIVE_SECONDS if capped else _KEEP_ALIVE_SECONDS
        )
        try:
            # Loading the certificates takes longer than a small pass does.
            secure = "https" in (self.url.scheme, self.oauth and self.oauth.url.scheme)
            trust = (
                httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
            return [
                httpx.AsyncClient(
                    base_url=self.url, headers=headers, timeout=timeout, verify=trust, limits=limits
                )
                for _ in range(count)
            ]
        except OSError as error:
            raise SyncError(f"SSL_CERT_FILE cannot be used: {error}.") from None
        except (ValueError, ImportError, httpx.InvalidURL):
            raise SyncError("HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not an http(s) URL.") from None

    def redacted(self, text: str) -> str:
        fixed = self.settings.plg_api_token  # beside OAuth, a dialect may send it as a key
        secrets = (self.dialect.token, fixed.get_secret_value() if fixed else None)
        of_oauth = self.oauth.secrets if self.oauth else ()
        return redact(text, (*secrets, self.url.password, *of_oauth))

    def describe(self, reply: Reply) -> str:
        if reply.status is None:
            return self.redacted(reply.trouble or "")
        start = reply.body[:_SEARCHED_BYTES].decode(errors="replace")
        said = reply.trouble or self._problem(reply) or start
        shown = " ".join(self.redacted(said).split())[:_SHOWN_CHARACTERS]
        return f"HTTP {reply.status}: {shown or '(an empty body)'}"

    def _problem(self, reply: Reply) -> str | None:
        # A dialect is a team's own code, and may raise anything on a body that it did not expect.
        with contextlib.suppress(Exception):
            if reply.kind is not Kind.OK:
                body = self.dialect.read_with_headers(reply.body, reply.headers)
                return str(self.dialect.read_problem(body))
        return None

    def read(self, reply: Reply, reader: Callable[[Any], T]) -> T:
        try:
            return reader(self.dialect.read_with_headers(reply.body, reply.headers))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, ValidationError):
                first = error.errors()[0]
                cause = f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}"
            raise self.misunderstood(reply, self.redacted(cause)[:_SHOWN_CHARACTERS]) from None

    def misunderstood(self, reply: Reply, cause: str) -> SyncError:
        return SyncError(
            f"PLG's reply was not understood ({cause}). Check PLG_API_URL and PLG_DIALECT."
            f" It was {self.describe(reply)}"
        )


class Call:
    """One request and what became of its tries. Each builds it anew, so it is never stale."""

    def __init__(
        self, build: Callable[[], Request], *, tries: int = TRIES, may_repeat: bool = True
    ) -> None:
        self.build, self.tries, self.may_repeat = build, tries, may_repeat
        self.failures = self.unnamed_waits = 0
        self.path = ""
        self.token: str | None = None  # the one that the last try carried
        self.reply: Reply | None = None
        self.doubted = False  # whether any try may have been stored


class Session:
    """The connections of one pass, and what its workers share: a pause, and a reason to stop."""

    def __init__(
        self, plg: PlgClient, clients: list[httpx.AsyncClient], timetable: Timetable
    ) -> None:
        self.plg = plg
        self.requests = 0
        self.stopped: SyncError | None = None
        self.before_request: Callable[[], Awaitable[None]] | None = None
        self._backoff = Backoff(plg.settings.plg_retry_base_seconds)
        # A semaphore serves in order, where a queue lets a newcomer pass those that wait.
        self._free, self._workers = deque(clients), asyncio.Semaphore(len(clients))
        self._resume_at = self._waited = 0.0
        self._halt = asyncio.Event()
        self._stagger = Stagger(len(clients))
        per_second = plg.settings.plg_max_requests_per_second
        self._cap = RequestCap(per_second, timetable, self._halt) if per_second else None
        self._renewing = asyncio.Lock()  # one worker fetches the OAuth token for all
        # Joining a path to PLG_API_URL is a twentieth of a request's work, and there are few paths.
        self._url_of = lru_cache(lambda path: clients[0].build_request("GET", path).url)

    def stop(self, reason: SyncError) -> None:
        """No request starts after this; those in flight run to their end."""
        self.stopped = self.stopped or reason
        self._halt.set()

    def blame_dialect(self, error: Exception) -> None:
        cause = self.plg.redacted(f"{type(error).__name__}: {error}")
        self.stop(SyncError(f"PLG_DIALECT could not build a request ({cause})."))

    @contextlib.asynccontextmanager
    async def worker(self) -> AsyncIterator[httpx.AsyncClient]:
        """Wait for a free worker, and use its connection."""
        async with self._workers:
            client = self._free.popleft()
            try:
                yield client
            finally:
                self._free.append(client)

    async def call(self, worker: httpx.AsyncClient, call: Call) -> Reply | None:
        """The last reply, or None where the session stopped before there was one."""
        while await self._try(worker, call):
            # The wait that PLG asks for is kept by all workers, in `_wait_out_pause`.
            if call.reply and call.reply.kind in (Kind.NOT_CONNECTED, Kind.UNKNOWN):
                await self._pause(self._backoff.between_tries(call.failures, random.random()))
        return call.reply

    async def _try(self, worker: httpx.AsyncClient, call: Call) -> bool:
        """Returns whether to try again."""
        try:
            if self._cap:
                reply = await self._send_in_a_slot(self._cap, worker, call)
            else:
                await self._stagger.wait()
                await self._wait_out_pause()
                reply = await self._send(worker, call)
        except SyncError as error:
            self.stop(error)
            return False
        if reply is None:
            return False
        self.requests += 1
        before, call.reply = call.reply, reply
        call.doubted |= reply.in_doubt
        if reply.status == 401 and self.plg.oauth and not (before and before.status == 401):
            self.plg.oauth.discard(call.token)
            return True
        repeatable = call.may_repeat or not reply.in_doubt
        if reply.kind is Kind.SLOW_DOWN and repeatable:
            call.unnamed_waits += not reply.retry_after
            self._slow_down(reply, call.unnamed_waits)
            return True
        if reply.kind in (Kind.NOT_CONNECTED, Kind.UNKNOWN) and repeatable:
            call.failures += 1
            return call.failures < call.tries
        self._on_final(reply)
        return False

    async def _send_in_a_slot(
        self, cap: RequestCap, worker: httpx.AsyncClient, call: Call
    ) -> Reply | None:
        async def gate(slot: Slot) -> None:
            if not await cap.keep(slot) or self.stopped or self._resume_at > self.plg.clock():
                raise Withheld

        slot = None
        for _ in range(_MAX_MISSED_SLOTS):
            await self._wait_out_pause()
            slot = await cap.approach(missed=slot)
            with contextlib.suppress(Withheld):
                return await self._send(worker, call, partial(gate, slot))
        raise SyncError(
            f"A request was late for {_MAX_MISSED_SLOTS} slots in a row under"
            " PLG_MAX_REQUESTS_PER_SECOND: this machine, the database or the network is too slow."
        )

    async def _send(
        self, worker: httpx.AsyncClient, call: Call, gate: Gate | None = None
    ) -> Reply | None:
        """None where the session has stopped."""
        plg = self.plg
        if plg.oauth:
            async with self._renewing:
                if not self.stopped:
                    plg.dialect.token = await plg.oauth.token(worker, self._pause_or_raise)
        if self.before_request and not self.stopped:
            await self.before_request()
        if self.stopped:
            return None
        try:
            request = call.build()
            prepared = prepare(worker, request, self._url_of(request.path))
        except Exception as error:
            self.blame_dialect(error)
            return None
        call.path, call.token = request.path, plg.dialect.token
        with self._stagger.timing():
            return await exchange(worker, prepared, plg.settings.plg_timeout_seconds, gate)

    async def _wait_out_pause(self) -> None:
        while not self.stopped and (wait := self._resume_at - self.plg.clock()) > 0:
            await self._pause(wait)

    async def _pause_or_raise(self, seconds: float) -> None:
        await self._pause(seconds)
        if self.stopped:
            raise self.stopped

    async def _pause(self, seconds: float) -> None:
        waits = [
            asyncio.ensure_future(each) for each in (self.plg.sleep(seconds), self._halt.wait())
        ]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()

    def _slow_down(self, reply: Reply, unnamed: int) -> None:
        now = self.plg.clock()
        seconds = reply.retry_after or self._backoff.between_tries(unnamed, random.random())
        self._waited += max(now + seconds - max(self._resume_at, now), 0)
        self._resume_at = max(self._resume_at, now + seconds)
        if self._waited > MAX_WAIT_SECONDS or unnamed >= _MAX_SLOW_DOWNS:
            wanted = f"to wait {seconds:,.0f} s" if reply.retry_after else "again and again to wait"
            self.stop(
                SyncError(
                    f"PLG asked us {wanted} ({self.plg.describe(reply)}), and a pass waits at most"
                    " 5 minutes. The next pass tries again."
                )
            )

    def _on_final(self, reply: Reply) -> None:
        if reply.kind is Kind.UNAUTHORISED:
            said = self.plg.describe(reply)
            names = "PLG_OAUTH_CLIENT_ID and PLG_OAUTH_SCOPE" if self.plg.oauth else "PLG_API_TOKEN"
            self.stop(SyncError(f"PLG refused our token ({said}). Check {names}."))
        elif reply.kind is Kind.WRONG_ADDRESS:
            said = f"{self.plg.address} does not serve PLG's API ({self.plg.describe(reply)})"
            self.stop(SyncError(f"{said}. Check PLG_API_URL; redirects are never followed."))
        elif not reply.in_doubt:
            # The limit is on waiting with no progress: a long pass may be throttled all along.
            self._waited = 0
