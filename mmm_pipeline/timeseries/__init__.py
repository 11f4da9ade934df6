"""What a weekly business series does by itself: seasons, peaks, drift and outliers."""
