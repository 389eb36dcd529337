# Ships this checkout with a job, to nodes that have only Ray. See "A cluster that you already have" in docs/cluster.md.
# Ray names the upload after its contents, so an edit always reaches the nodes. A wheel under `pip` would be cached.
py_modules: [ray_eval]
excludes: [__pycache__]
# pyproject.toml's dependencies, less Ray, whose version a job may not change. What a node has within range stays.
pip:
  - aiohttp>=3.10,<4
  - boto3>=1.36,<2
  - click>=8.1.3,<9
  - cloudpickle>=2.2,<4
  - deflate>=0.9,<1
  - jinja2>=3.1.2,<4
  - numba>=0.60,<1
  - numpy>=1.26,<3
  - obstore>=0.11,<1
  - pillow>=10.1,<14
  - pyarrow>=17,<28
  - pyyaml>=6,<7
  - rich>=13,<16
  - scipy>=1.11,<2
  - typing-extensions>=4.6,<5
