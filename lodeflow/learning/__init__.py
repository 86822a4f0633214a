"""What all models share: preparation, splitting, metrics, baselines and explanations."""
