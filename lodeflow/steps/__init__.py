"""Each step kind as a plain function from input versions to a result."""
