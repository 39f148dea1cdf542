"""From a labelled cohort to a validated model."""
