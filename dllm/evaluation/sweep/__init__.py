"""Sweeps, apart from Ray: what to try, how one trial is scored, and the record of them all."""
