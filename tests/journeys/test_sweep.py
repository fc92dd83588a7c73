"""The sweep as its users meet it: a finding, its rerun line, and how much was covered."""

import shlex

from tests.support.command import variant, write_target
from tests.support.in_process import call

UNANSWERED = ["RunInstances:lost-reply", "RunInstances:cut-short"]
LIST = "karpenter.sweep.list"
CREATE, LEAK = "karpenter.sweep.create", "untagged-if-the-reply-is-lost"


def test_a_deep_run_names_the_call_and_the_fault_and_its_rerun_line_runs_only_that(tmp_path):
    done = call(tmp_path, "demo", CREATE, "karpenter.create.no-leak", "--fault", LEAK, "--deep", "--strict")

    assert (done.code, done.outcome("karpenter.create.no-leak")) == (1, "passed"), done.output
    [case] = done.results[CREATE]["cases"]
    assert case["coverage"] == {"trials": 20, "possible": 20, "unmet": 0, "steps": 0, "replayed": False}
    assert [each["trial"] for each in case["findings"]] == UNANSWERED
    assert "when RunInstances was done but its reply was lost, Create left an instance" in done.words
    assert "explored 20 of 20 trials network" in done.words

    again = call(tmp_path, *shlex.split(case["rerun"])[1:])

    [only] = again.results[CREATE]["cases"]
    assert (only["outcome"], only["message"], only["coverage"]["trials"]) == ("failed", case["message"], 1)


def test_a_call_that_the_fake_lacks_is_no_finding_and_takes_no_earlier_one_away(tmp_path):
    write_target(tmp_path, karpenter={"command": variant("AlsoNeedsAMissingApi")})

    done = call(tmp_path, "run", CREATE, "--deep")

    [case] = done.results[CREATE]["cases"]
    assert (case["outcome"], [each["trial"] for each in case["findings"]]) == ("failed", UNANSWERED)
    assert "stopped early: the cloud behind the gateway does not implement DescribeOutpostLags" in done.words


def test_an_accepted_trial_is_replayed_outside_the_sample_until_its_fix_makes_the_entry_stale(tmp_path):
    target = write_target(tmp_path, karpenter={"command": variant("ThrottledFirstPageIsEmpty")})
    assert call(tmp_path, "run", LIST).results[LIST]["sampled"]
    assert call(tmp_path, "run", LIST, "--trial", "DescribeInstances:throttled").code == 1

    assert f"replays {LIST} DescribeInstances:throttled" in call(tmp_path, "accept").words
    known = call(tmp_path, "run", LIST)
    assert (known.code, known.outcome(LIST)) == (0, "failed")

    target.write_text(target.read_text().replace("ThrottledFirstPageIsEmpty", "Provider"))
    mended = call(tmp_path, "run", LIST)

    assert mended.code == 1
    assert f"{LIST} passed: remove it from [known_failures]" in mended.words


def test_a_budget_that_is_spent_leaves_the_default_share_and_says_so(tmp_path):
    done = call(tmp_path, "demo", "karpenter.sweep.get", "--budget", "1ms")

    assert done.code == 0, done.output
    assert "explored 8 of 13 trials (a larger --budget covers more)" in done.words


def test_a_trial_that_does_not_exist_is_an_error_with_the_nearest(tmp_path):
    done = call(tmp_path, "demo", CREATE, "--trial", "RunInstance:lost")

    assert (done.code, done.outcome(CREATE)) == (2, "error")
    assert "Did you mean RunInstances:lost-reply?" in done.words
    assert "one of refused, throttled, server-error, lost-reply, killed, cut-short" in done.words
    assert "hung" not in done.words  # The gateway has that fault, but no sweep tries it.
