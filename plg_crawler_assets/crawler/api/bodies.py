"""Reading a request's body, up to a limit."""

from fastapi import HTTPException, Request

MAX_BODY_BYTES = 4 * 1024 * 1024


async def read_body(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"the body is larger than {MAX_BODY_BYTES:,} bytes")
    return body
