# In the root of the checkout:
#   pip wheel --no-deps --wheel-dir jobs/kuberay/dist .
#   docker build --tag ray-eval:local jobs/kuberay
FROM python:3.12-slim
# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
COPY dist/ray_eval-*.whl /wheels/
RUN pip install --no-cache-dir "$(echo /wheels/*.whl)[video]" ray==2.61.0 && useradd --create-home ray
COPY run-sweep /usr/local/bin/
USER ray
WORKDIR /home/ray
