"""The rules, one topic a file. A rule that both ways can see is one check, run once in each."""
