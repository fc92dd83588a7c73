"""What `init` shares among suites: a survey of the author's source, with no network and no compiler, and the draft."""
