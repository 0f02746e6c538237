from essaymark_worker.deliveries import due_webhooks, take_turn
from tests.receiver import Inbox
from tests.review.programme import outcome


def test_an_admin_sees_a_failing_webhook_and_sends_again(
    spring, engine, page, sign_in, check_accessibility
):
    def deliver():
        return sum(take_turn(engine, each, "lease") for each in due_webhooks(engine))

    with Inbox(lambda event: 410) as inbox:
        url = f"{inbox.url}?<b>&token={'x' * 100}"
        inbox.secret = spring.api.post("/v1/webhooks", json={"url": url}).json()["secret"]
        spring.score({"a": outcome()})
        deliver()
        sign_in("admin", "/keys")
        page.get_by_role("link", name="Webhooks").click()
        shown = page.get_by_role("main").inner_text()
        assert all(each in shown for each in (url, "Stopped", "HTTP 410"))
        assert inbox.secret not in page.content()
        check_accessibility(page)
        inbox.answer = lambda event: 204
        page.get_by_role("button", name="Send again now").click()
        page.get_by_role("status").wait_for()
        assert deliver() == 2
    assert spring.api.get("/webhooks", headers=spring.key("sis", "client")).status_code == 403
