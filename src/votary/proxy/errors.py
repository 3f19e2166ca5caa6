"""Errors in OpenAI's shape, with the status that tells a client what to do."""

import json
from typing import Any

from starlette.responses import JSONResponse

from votary.core.errors import InputError, MissingCapability, ModelError

RETRY_SECONDS = 1

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# An upstream 401 is the operator's to mend, and a client that saw it would doubt its own key.
_FROM_UPSTREAM = {400: 400, 404: 404, 413: 413, 422: 400, 429: 429, 504: 504}


class Json(JSONResponse):
    """ASCII only, as a client or a model may send a lone surrogate, which UTF-8 cannot hold."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Refusal(Exception):
    def __init__(self, status: int, message: str, *, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @classmethod
    def of(cls, error: Exception) -> "Refusal | None":
        """What to tell the client. None for an error that is a fault of the proxy's own."""
        if isinstance(error, Refusal):
            return error
        if isinstance(error, InputError | MissingCapability):
            return cls(400, str(error))
        if not isinstance(error, ModelError):
            return None
        status = _FROM_UPSTREAM.get(error.status or 0, 502)
        if status == 429 and error.fatal:
            status = 502  # A spent quota, which no retry will mend.
        return cls(status, str(error), code="model_not_found" if status == 404 else "upstream_error")

    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> Json:
        headers = {429: {"Retry-After": str(RETRY_SECONDS)}, 401: {"WWW-Authenticate": "Bearer"}}
        return Json(self.body(), self.status, headers.get(self.status))
