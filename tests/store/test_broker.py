import pytest

from essaymark.errors import InputError
from essaymark_store.broker import Broker, create_app


@pytest.mark.parametrize("make", [Broker, create_app])
@pytest.mark.parametrize("url", ["127.0.0.1:1", "redis://:secret/half@127.0.0.1:1/0"])
def test_a_malformed_url_is_refused_without_quoting_its_password(make, url):
    with pytest.raises(InputError, match="Redis URL") as refusal:
        make(url)
    assert "secret" not in str(refusal.value)
    assert refusal.value.__context__ is None


@pytest.mark.parametrize(
    ("scheme", "tls"), [("redis", False), ("rediss", {"ssl_cert_reqs": "required"})]
)
def test_celery_checks_the_certificate_of_a_redis_behind_tls(scheme, tls):
    with create_app(f"{scheme}://127.0.0.1:1/0") as app:
        assert app.connection_for_read().ssl == app.connection_for_write().ssl == tls
