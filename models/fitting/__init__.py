"""What kinds and selectors share: the training set, its folds and its principal components."""
