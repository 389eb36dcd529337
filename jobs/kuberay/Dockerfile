# In the root of the checkout:
#   pip wheel --no-deps --wheel-dir dist .
#   docker build --file jobs/kuberay/Dockerfile --tag ray-eval:local dist
FROM python:3.12-slim
# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
COPY ray_eval-*.whl /wheels/
RUN pip install --no-cache-dir /wheels/*.whl ray==2.61.0 && useradd --create-home ray
USER ray
WORKDIR /home/ray
