# A Ray cluster on AWS for ray-eval. docs/cluster.md creates the roles and the security group named here.
# Run `ray up cluster.yaml` in the root of the checkout: the nodes install ray-eval from it.
cluster_name: ray-eval
auth_mode: token

max_workers: 16 # the cap on cost, over all kinds of worker
upscaling_speed: 4.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1 # the bucket's; it stands again in setup_commands
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # runs the driver, and no tasks
    node_config: &machine
      InstanceType: m7i.xlarge
      ImageId: resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      IamInstanceProfile: { Name: ray-eval-head }
      # Fill this in. Given no group, Ray would make one that opens SSH to everyone.
      SecurityGroupIds: [sg-FILL-THIS-IN]
      MetadataOptions: { HttpTokens: required }
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 100, VolumeType: gp3, Encrypted: true }

  cpu:
    min_workers: 0
    max_workers: 16
    resources: { CPU: 16 }
    node_config: &worker
      <<: *machine
      InstanceType: m7a.4xlarge
      IamInstanceProfile: { Name: ray-eval-worker }
      InstanceMarketOptions: { MarketType: spot }

  gpu:
    min_workers: 0
    max_workers: 0 # raise it for jobs with `device: gpu`
    resources: { CPU: 16, GPU: 1 }
    node_config:
      <<: *worker
      InstanceType: g6.4xlarge
      ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id

# Only what the package is built from, so that data lying in the checkout stays at home.
file_mounts:
  ~/ray-eval/ray_eval: ./ray_eval
  ~/ray-eval/pyproject.toml: ./pyproject.toml
  ~/ray-eval/README.md: ./README.md
  ~/ray-eval/LICENSE: ./LICENSE
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - cloud-init status --wait || true
  - >-
    test -x ~/venv/bin/pip ||
    (sudo apt-get update -q &&
    sudo apt-get -o DPkg::Lock::Timeout=300 install -qy python3-venv &&
    /usr/bin/python3 -m venv ~/venv)
  - >-
    grep -q AWS_DEFAULT_REGION ~/.bashrc ||
    echo 'export PATH=$HOME/venv/bin:$PATH AWS_DEFAULT_REGION=us-east-1' >> ~/.bashrc
  # Pinned, so that a worker that starts at four in the morning gets what the head got.
  - >-
    ~/venv/bin/pip install -q "$HOME/ray-eval[video$(command -v nvidia-smi > /dev/null && echo ,gpu)]"
    aiohttp==3.14.5 boto3==1.45.8 click==8.5.1 cloudpickle==3.1.3 deflate==0.9.0 jinja2==3.1.6 numba==0.68.1
    numpy==2.4.6 obstore==0.12.1 opencv-python-headless==5.1.0.95 pillow==13.0.0 pyarrow==27.0.0 pyyaml==6.0.5
    ray==2.61.0 rich==15.0.0 scipy==1.17.1 typing-extensions==4.16.0
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --num-cpus=0 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
