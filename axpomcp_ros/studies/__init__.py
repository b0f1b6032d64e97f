"""Closed-loop evaluation, the check of a rule file, the paper's experiments, plots and the report."""
