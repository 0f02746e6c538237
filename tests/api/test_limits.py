import gzip
import tracemalloc

import pytest

from essaymark_api.limits import MAX_BODY_BYTES, RateLimiter

ESSAYS = "/v1/administrations/a/essays"
AS_JSON = {"Content-Type": "application/json"}
MEMORY_CAP = 100 << 20


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/v1/essays", lambda: b" " * (MAX_BODY_BYTES + 1), {}, 413),
        ("/v1/essays", lambda: iter([b" " * MAX_BODY_BYTES, b" "]), {}, 413),
        (ESSAYS, lambda: b"text\n", {"Content-Length": str(5 << 30)}, 413),
        ("/v1/models?name=m", lambda: b"", {"Content-Length": str(1 << 30)}, 413),
        (ESSAYS, lambda: gzip.compress(b"text\n") + gzip.compress(b"a" * 2**20) * 999, {}, 413),
        (ESSAYS, lambda: b'{"essays": [%b0]}' % (b"0," * 5_000_000), AS_JSON, 413),
        (ESSAYS, lambda: b'{"essays": ' + b"[" * 1_000_000, AS_JSON, 422),
        ("/v1/administrations/a/rescore", lambda: b'{"prompts":[{"a":' + b"[" * 10**6, {}, 422),
        ("/v1/models?name=m", lambda: b"not a model", {}, 422),
        (
            ESSAYS,
            lambda: b"--x\r\nbroken",
            {"Content-Type": "multipart/form-data; boundary=x"},
            422,
        ),
    ],
    ids=[
        *("body", "chunked body", "declared upload", "declared model", "gzip bomb", "many values"),
        *("nested list", "nested prompts", "false model", "broken form"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(api, path, body, headers, status):
    content = body()
    tracemalloc.start()
    try:
        refusal = api.post(path, content=content, headers=headers)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (refusal.status_code, refusal.json()["status"]) == (status, status)
    assert peak < MEMORY_CAP
    assert api.get("/v1/administrations").json()["administrations"] == []


def test_a_nul_in_the_url_is_refused(api):
    assert api.get("/v1/essays/a%00b").status_code == 422
    assert api.get("/v1/essays/a?administration=%00").status_code == 422


def test_each_key_has_its_own_rate(api):
    other = api.post("/v1/keys", json={"name": "other"}).json()["secret"]
    api.app.state.resources.rate_limiter = RateLimiter(per_minute=2)
    *allowed, refused = (api.get("/v1/models") for _ in range(3))
    assert [reply.status_code for reply in allowed] == [200, 200]
    assert (refused.status_code, 0 < int(refused.headers["Retry-After"]) <= 30) == (429, True)
    assert api.get("/v1/models", headers={"Authorization": f"Bearer {other}"}).status_code == 200
