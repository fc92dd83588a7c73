"""Rules, outcomes, verdicts, traces and waiting: plain values, no I/O."""
