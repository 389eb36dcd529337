"""A module for each family of benchmarks, put together from the parts in `protocol`. `registry` lists them."""
