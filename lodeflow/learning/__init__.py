"""What all models share: preparation and evaluation."""
