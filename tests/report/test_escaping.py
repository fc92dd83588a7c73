from conformance.report.escaping import words


def test_a_reference_to_an_issue_is_set_as_code():
    assert (words("see GH-12"), words("see the bug")) == ("`see GH-12`", "see the bug")
