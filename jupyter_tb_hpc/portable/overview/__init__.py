"""What Runs shows: each training's fate and score, the settings, the table and the chart."""
