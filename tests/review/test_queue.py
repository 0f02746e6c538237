import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.records.prompts import Scale
from essaymark.service.review.policy import Policy
from essaymark.service.review.queue import Section, sections, window
from essaymark.service.review.standing import Judgements, Outcome, Rating, stand
from essaymark.service.review.tally import Tally

SCALE = Scale(1, 6)


def outcome(advisories=(), score=4):
    status = "unscorable" if score is None else "scored"
    flagged = bool(advisories) or score is None
    return Outcome("a", None, status, score, score, 0.3, 200, advisories, flagged)


def standing(found, *ratings, policy=None, **judged):
    return stand(policy or Policy(), SCALE, (), found, Judgements(list(ratings), **judged))


def sizes(policy, **tally):
    return {part.reason: part.size for part in sections(policy, Tally(**tally)) if part.size}


def test_an_unscorable_essay_with_a_welfare_advisory_goes_first():
    assert standing(outcome(["welfare"], score=None), concern=True).need == "welfare"
    assert sections(Policy(), Tally())[0].reason == "welfare"


@pytest.mark.parametrize(
    ("reason", "expected"), [("uncertain", 2), ("flagged", 2), ("sample", 4), (None, 4)]
)
def test_under_the_machine_policy_only_a_rater_called_for_doubt_decides(reason, expected):
    assert standing(outcome(), Rating(2, reason)).final_score == expected


def test_a_spare_rating_counts_only_while_the_essay_lacks_one():
    flagged, late = outcome(["off_topic"]), Rating(6, "flagged", spare=True)
    assert standing(flagged, Rating(2), late).final_score == 2
    assert standing(flagged, late).final_score == 6
    checked = standing(outcome(), Rating(2), late, policy=Policy(kind="confirmatory"))
    assert (checked.final_score, checked.final_basis) == (4, "raters")


def test_the_sample_follows_the_seed_and_takes_its_share():
    def sample(seed):
        return {n for n in range(4000) if Policy(seed=seed).draw(str(n)) < 0.1}

    assert 340 < len(sample(1)) < 460
    assert len(sample(1) & sample(2)) < 70


def test_by_default_only_flagged_essays_are_queued():
    assert sizes(Policy(), scored=100, needs={"flagged": 3, "routine": 97}) == {"flagged": 3}


def test_ratings_already_given_use_up_the_share():
    policy, needs = Policy(review_share=0.29), {"sample": 10, "routine": 70}
    assert sizes(policy, scored=100, needs=needs) == {"uncertain": 19, "sample": 10}
    assert sizes(policy, scored=100, needs=needs, within_share=15) == {"uncertain": 4, "sample": 10}


def test_a_sample_that_came_out_large_stays_within_the_share():
    assert sizes(Policy(review_share=0.25), scored=12, needs={"sample": 5, "routine": 7}) == {
        "sample": 3
    }


def test_where_raters_score_everything_every_unrated_essay_is_queued():
    policy = Policy(kind="confirmatory", review_share=0.1)
    queued = sizes(policy, scored=100, needs={"sample": 4, "routine": 96})
    assert queued == {"uncertain": 6, "sample": 4, "first_rating": 90}


@given(st.lists(st.integers(0, 5), max_size=5), st.integers(0, 30), st.integers(0, 30))
def test_a_window_is_a_slice_of_the_queue(lengths, offset, limit):
    def places(parts):
        return [(part.reason, part.start + n) for part in parts for n in range(part.size)]

    queue = [Section(str(index), "routine", size, index) for index, size in enumerate(lengths)]
    assert places(window(queue, offset, limit)) == places(queue)[offset : offset + limit]
