"""HTTP errors, in the shape that the real API gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Failure:
    status: int
    message: str | None = None
    type: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    error_code: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # sent only beside a code

    @property
    def error(self) -> dict[str, str]:
        usual = ERROR_TYPES.get(self.status) or ERROR_TYPES[500 if self.status >= 500 else 400]
        kind = self.type or usual
        default = kind.removesuffix("_error").replace("_", " ").capitalize()
        return {"type": kind, "message": self.message or default}

    def body(self, request_id: str) -> dict[str, Any]:
        error: dict[str, Any] = dict(self.error)
        if self.error_code:
            error["details"] = {"error_code": self.error_code, **self.details}
        return {"type": "error", "error": error, "request_id": request_id}


class Refusal(Exception):
    """A request that breaks a rule or its script. It is a 400, so that no client retries it."""

    def __init__(
        self, message: str, status: int = 400, *, error_code: str | None = None, **details: Any
    ) -> None:
        super().__init__(message)
        self.failure = Failure(status, message, error_code=error_code, details=details)
