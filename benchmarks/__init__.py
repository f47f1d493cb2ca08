"""Speed and cost, as ratios to stock TensorBoard in the same run. See docs/performance.md."""
