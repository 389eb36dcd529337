"""The truth part: from a data set's files to clips."""
