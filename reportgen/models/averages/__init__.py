"""Models that average other models: folds, voting, bagging and AdaBoost."""
