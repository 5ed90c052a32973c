"""The PLG client: the one layer that tries a request again."""

import asyncio
import contextlib
import random
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TypeVar

import httpx
import tenacity
from pydantic import ValidationError

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.time import Backoff
from plg_crawler_assets.plg_api.dialect import Request, load_dialect
from plg_crawler_assets.plg_api.transport import Kind, Reply, encode_body, exchange
from plg_crawler_assets.settings import Settings

T = TypeVar("T")

TRIES = 4
MAX_WAIT_SECONDS = 300
# Of 429s and 503s that name no wait, in a row. It matters where waits are scaled down to nothing.
_MAX_SLOW_DOWNS = 20
_SHOWN_CHARACTERS = 300
_MAX_GAP_SECONDS = 0.01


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
        self.dialect.headers()

    @contextlib.asynccontextmanager
    async def session(self, workers: int = 1) -> AsyncIterator["Session"]:
        async with contextlib.AsyncExitStack() as stack:
            yield Session(
                self, [await stack.enter_async_context(c) for c in self._clients(workers)]
            )

    def _clients(self, count: int) -> list[httpx.AsyncClient]:
        """One for each worker: httpx's shared pool slows down with every connection in it."""
        # Half the time for connecting, so that a host that never answers counts as "not sent".
        timeout = httpx.Timeout(None, connect=self.settings.plg_timeout_seconds / 2)
        headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
        headers["User-Agent"] = "plg-crawler-assets"
        try:
            # Loading the certificates takes longer than a small pass does.
            secure = self.url.scheme == "https"
            trust = (
                httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
            return [
                httpx.AsyncClient(base_url=self.url, headers=headers, timeout=timeout, verify=trust)
                for _ in range(count)
            ]
        except OSError as error:
            raise SyncError(f"SSL_CERT_FILE cannot be used: {error}.") from None
        except (ValueError, ImportError, httpx.InvalidURL):
            raise SyncError("HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not an http(s) URL.") from None

    def redacted(self, text: str) -> str:
        """A server may echo what it was sent."""
        for secret in filter(None, (self.dialect.token, self.url.password)):
            text = text.replace(secret, "***")
        return text

    def describe(self, reply: Reply) -> str:
        if reply.status is None:
            return self.redacted(reply.trouble or "")
        said = reply.trouble or self._problem(reply) or reply.body[:4096].decode(errors="replace")
        shown = " ".join(self.redacted(said).split())[:_SHOWN_CHARACTERS]
        return f"HTTP {reply.status}: {shown or '(an empty body)'}"

    def _problem(self, reply: Reply) -> str | None:
        # A dialect is a team's own code, and may raise anything on a body that it did not expect.
        with contextlib.suppress(Exception):
            return None if reply.kind is Kind.OK else str(self.dialect.read_problem(reply.body))
        return None

    def read(self, reply: Reply, reader: Callable[[bytes], T]) -> T:
        try:
            return reader(reply.body)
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
    """One request, encoded once, and what became of its tries."""

    def __init__(self, request: Request, *, tries: int = TRIES, may_repeat: bool = True) -> None:
        self.request, self.content = request, encode_body(request)
        self.tries, self.may_repeat = tries, may_repeat
        self.failures = self.unnamed_waits = 0
        self.reply: Reply | None = None
        self.doubted = False  # whether any try may have been stored


class _Stagger:
    """Spreads the workers over half a round trip.

    Requests that leave together come back together, and then each waits for all the replies to be
    read. The gap is a share of the quickest round trip, so it never limits the rate.
    """

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._quickest: float | None = None
        self._next_start = 0.0

    async def wait(self) -> None:
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + min((self._quickest or 0) / self._workers / 2, _MAX_GAP_SECONDS)
        if start > now:
            await asyncio.sleep(start - now)

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds = time.monotonic() - started
        self._quickest = min(self._quickest or seconds, seconds)


class Session:
    """The connections of one pass, and what its workers share: a pause, and a reason to stop."""

    def __init__(self, plg: PlgClient, clients: list[httpx.AsyncClient]) -> None:
        self.plg = plg
        self.requests = 0
        self.stopped: SyncError | None = None
        self.before_request: Callable[[], Awaitable[None]] | None = None
        self._backoff = Backoff(plg.settings.plg_retry_base_seconds)
        # A semaphore serves in order, where a queue lets a newcomer pass those that wait.
        self._free, self._workers = deque(clients), asyncio.Semaphore(len(clients))
        self._resume_at = self._waited = 0.0
        self._halt = asyncio.Event()
        self._stagger = _Stagger(len(clients))

    def stop(self, reason: SyncError) -> None:
        """No request starts after this; those in flight run to their end."""
        self.stopped = self.stopped or reason
        self._halt.set()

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

        def wait(_: object) -> float:
            # The wait that PLG asks for is kept by all workers, in `_may_send`.
            if call.reply and call.reply.kind is Kind.SLOW_DOWN:
                return 0
            return self._backoff.between_tries(call.failures, random.random())

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(bool), wait=wait, sleep=self._pause
        )
        await retrying(self._try, worker, call)
        return call.reply

    async def _try(self, worker: httpx.AsyncClient, call: Call) -> bool:
        """Returns whether to try again."""
        await self._stagger.wait()
        if not await self._may_send():
            return False
        self.requests += 1
        seconds = self.plg.settings.plg_timeout_seconds
        with self._stagger.timing():
            call.reply = reply = await exchange(worker, call.request, call.content, seconds)
        call.doubted |= reply.kind is Kind.UNKNOWN
        if reply.kind is Kind.SLOW_DOWN:
            call.unnamed_waits += not reply.retry_after
            self._slow_down(reply, call.unnamed_waits)
            return True
        if reply.kind is Kind.NOT_CONNECTED or (reply.kind is Kind.UNKNOWN and call.may_repeat):
            call.failures += 1
            return call.failures < call.tries
        self._on_final(reply)
        return False

    async def _may_send(self) -> bool:
        while not self.stopped and (wait := self._resume_at - self.plg.clock()) > 0:
            await self._pause(wait)
        if self.before_request and not self.stopped:
            try:
                await self.before_request()
            except SyncError as error:
                self.stop(error)
        return not self.stopped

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
            self.stop(SyncError(f"PLG refused our token ({said}). Check PLG_API_TOKEN."))
        elif reply.kind is Kind.WRONG_ADDRESS:
            said = f"{self.plg.address} does not serve PLG's API ({self.plg.describe(reply)})"
            self.stop(SyncError(f"{said}. Check PLG_API_URL; redirects are never followed."))
        elif reply.kind is not Kind.UNKNOWN:
            # The limit is on waiting with no progress: a long pass may be throttled all along.
            self._waited = 0
