"""Each of an administrator's forms, with wrong input, reload and Back."""

import pytest

from tests.rated_essays import rated_essays
from tests.review.programme import SPRING, outcome
from tests.service import model_file

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

HOME = "/administrations/spring"


class Admin:
    def __init__(self, page, check):
        self.page, self.check = page, check

    def field(self, label):
        return self.page.get_by_label(label, exact=True).first

    def press(self, name, role="button"):
        with self.page.expect_navigation():
            self.page.get_by_role("main").get_by_role(role, name=name).first.click()

    def sees(self, text, role="main"):
        expect(self.page.get_by_role(role).first).to_contain_text(text)

    def is_refused(self, button, why, label, typed):
        """What was typed outlasts the refusal, and a reload."""
        self.field(label).fill(typed)
        self.press(button)
        self.sees(why, "alert")
        self.page.reload()
        expect(self.field(label)).to_have_value(typed)

    def confirms(self, button, question, agreement):
        """Having first gone Back from the question."""
        for answer in (self.page.go_back, lambda: self.press(agreement)):
            self.press(button)
            self.sees(question)
            answer()

    def is_shown_a_secret(self):
        """Which a reload does not show again."""
        secret = self.page.locator("#secret").input_value()
        self.page.reload()
        assert secret not in self.page.content()
        return secret


@pytest.fixture
def admin(page, check_accessibility):
    return Admin(page, lambda: check_accessibility(page))


def test_prompts_are_edited_then_the_scores_compared_released_and_deleted(
    admin, page, sign_in, spring
):
    spring.score(dict.fromkeys("abc", outcome(4)), prompts=[{"prompt_id": "arts"}])
    sign_in("admin", f"{HOME}/prompts")
    expect(admin.field("Name of level 2")).to_be_hidden()
    admin.field("Name of level 1").fill("Pass")
    expect(admin.field("Name of level 2")).to_be_visible()
    admin.is_refused("Save the prompts", "must be a number", "Cut score of level 1", "four")
    admin.check()
    admin.field("Cut score of level 1").fill("5")
    admin.confirms("Save the prompts", "rescore 3 essays?", "Save and rescore")
    spring.finish({"a": outcome(5), "b": outcome(4), "c": outcome(4, "welfare")})
    admin.sees("2 essays moved")
    admin.check()

    admin.press("Manage", "link")
    admin.confirms("Rescore", "Rescore 3 essays with model starter?", "Rescore")
    page.go_back()
    page.reload()
    assert spring.status()["run"] == 3
    spring.finish({"a": outcome(5), "b": outcome(4), "c": outcome(4, "welfare")})
    page.reload()
    note = "Note for the history (optional)"
    admin.is_refused("Release", "1 essay with no final score", note, "Board")
    admin.check()
    page.get_by_label("Release it anyway").check()
    admin.confirms("Release", "Release 2 final scores", "Release")
    assert spring.api.get(f"{SPRING}/history").json()[-1]["reason"] == "Board"
    assert "takes no more essays" in spring.api.get(f"{HOME}/add").text

    admin.confirms("Delete the administration", "with 3 essays?", "Delete")
    admin.sees("Nothing was deleted", "alert")
    page.goto(page.url.replace("manage", "essays/a"))
    page.get_by_text("Delete this essay").click()
    admin.press("Delete the essay")
    admin.press("Delete the essay")
    admin.sees("Deleted essay a", "status")
    admin.press("Manage", "link")
    page.get_by_label("Delete it anyway").check()
    admin.confirms("Delete the administration", "with 2 essays?", "Delete")
    admin.sees("No essays yet")
    page.go_back()
    admin.sees("no administration named")


def test_a_traits_rating_is_corrected(admin, page, sign_in, spring):
    prompt = {"prompt_id": "arts", "traits": {"voice": {"min_score": 1, "max_score": 3}}}
    spring.score({"a": outcome(4)}, prompts=[prompt])
    spring.save(None, "a", 4, rater="Bo", traits={"voice": 1})
    sign_in("admin", f"{HOME}/essays/a")
    page.get_by_text("Correct or void a rating").click()
    admin.field("Score to correct").select_option("voice")
    page.locator("#why").fill("Slip")
    admin.is_refused("Correct", "1 to 3", "Corrected score", "5")
    admin.field("Corrected score").fill("3")
    admin.press("Correct")
    page.go_back()
    standing = {r["trait"]: r["score"] for r in spring.history("a")["ratings"] if not r["ended"]}
    assert standing == {None: 4, "voice": 3}


def test_a_model_is_trained_with_progress_and_another_uploaded(admin, page, sign_in, spring, train):
    rated = rated_essays(25, any_length=True)
    essays = [{"essay_id": each.essay.essay_id, "text": each.essay.text} for each in rated]
    spring.post("essays", essays=essays)
    spring.finish({each["essay_id"]: outcome() for each in essays})
    spring.rate(*((each.essay.essay_id, "ann", each.ratings["score"]) for each in rated))
    sign_in("admin", "/train?administration=spring")
    admin.is_refused("Start training", "built-in", "Name for the model", "starter")
    admin.check()
    admin.field("Name for the model").fill("ours")
    page.get_by_label("Train a new model").check()
    admin.press("Start training")
    admin.sees("People have scored 25 essays", "alert")
    page.get_by_label("Calibrate a generic model").check()
    admin.press("Start training")
    admin.sees("Waiting for a worker")
    admin.check()
    admin.confirms("Stop training", "Stop training ours?", "Stop training")
    admin.press("Change the choices", "link")
    admin.press("Start training")
    train()
    admin.press("See the report", "link")
    admin.sees("Against the limits")
    assert "--" not in page.get_by_role("main").inner_text()
    admin.check()

    admin.press("Models", "link")
    for content in (b"Not a model", model_file()):
        file = {"name": "bought.model", "mimeType": "application/octet-stream", "buffer": content}
        admin.field("Model file").set_input_files(file)
        if content.startswith(b"Not"):
            admin.is_refused("Upload the model", "Choose the file again", "Name (optional)", "b/1")
    admin.press("Upload the model")
    admin.sees("b/1 is now version", "status")
    page.go_back()
    admin.sees("Calibrated")
    admin.check()


def test_keys_webhooks_and_tenants_are_kept_and_a_rater_joins(admin, page, sign_in, spring, site):
    sign_in("admin", "/keys")
    admin.is_refused("Add a key", "already a key", "Key's name", "Owner")
    admin.field("Key's name").fill("portal")
    with page.expect_navigation():
        page.get_by_role("button", name="Add a key").dblclick()
    admin.check()
    portal = {"Authorization": f"Bearer {admin.is_shown_a_secret()}"}
    assert spring.api.get("/v1/models", headers=portal).status_code == 200
    admin.confirms("Revoke portal", "Revoke portal?", "Revoke")
    assert spring.api.get("/v1/models", headers=portal).status_code == 401
    admin.is_refused("Add a rater", "cannot be named", "Rater's name", "..")
    admin.field("Rater's name").fill("Ann")
    admin.press("Add a rater")
    link = admin.is_shown_a_secret()
    admin.check()

    admin.press("Webhooks", "link")
    admin.is_refused("Add the webhook", "needs a URL such as", "URL", "sis")
    admin.field("URL").fill(f"{site}/unused")  # Nothing is delivered in this test.
    admin.press("Add the webhook")
    assert admin.is_shown_a_secret().startswith("whsec_")
    admin.check()
    admin.confirms("Remove", "Remove this webhook?", "Remove")
    assert spring.api.get("/v1/webhooks").json()["webhooks"] == []

    admin.press("Tenants", "link")
    admin.field("Its admin's name").fill("office")
    admin.is_refused("Add a tenant", "Write it just so", "Tenant's name", "Default")
    admin.field("Tenant's name").fill("north")
    admin.press("Add a tenant")
    admin.is_shown_a_secret()
    admin.check()
    admin.press("for north", "link")
    admin.is_refused("Save the retention", "must be 36500 or less", "Days to keep", "99999")
    admin.check()
    admin.field("Days to keep").fill("365")
    admin.confirms("Save the retention", "365 days old?", "Set the retention")
    assert spring.api.get("/v1/tenants").json()["tenants"][1]["retention_days"] == 365
    admin.confirms("Erase north", "Erase tenant north", "Erase")
    admin.sees("Erased tenant north", "status")

    page.goto(link[:-1])
    admin.press("Join for today")
    admin.sees("Ask your administrator", "alert")
    page.goto(link)
    page.reload()
    admin.check()
    admin.press("Join, and stay")
    admin.sees("Ann · rater", "banner")
