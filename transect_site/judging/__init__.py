"""One judging stack for every judged scanner: ask, vote, verify."""
