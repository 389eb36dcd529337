"""What tasks do, stage by stage: index, pair, measure, reduce, publish. Each is a function that knows of no engine."""
