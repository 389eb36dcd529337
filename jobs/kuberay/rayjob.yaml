# A sweep on a Ray cluster that lives only as long as the job, for KubeRay 1.5.1 or later.
# See "Kubernetes" in docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ray-eval-sweep
spec:
  entrypoint: run-sweep s3://my-bucket/jobs/sweep.yaml # `ray-eval run`, but a bad checkpoint does not fail the job
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600 # time to read the log
  activeDeadlineSeconds: 43200
  backoffLimit: 1 # a second try resumes the first
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # runs the driver, and no tasks
        disable-usage-stats: "true"
      template:
        spec:
          serviceAccountName: ray-eval # bound to a role that reaches the bucket
          containers:
            - name: head
              image: &image ray-eval:local # built from the Dockerfile beside this file
              resources:
                requests: &head { cpu: "2", memory: 8Gi }
                limits: *head
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: ray-eval
            containers:
              - name: worker
                image: *image
                resources:
                  requests: &worker { cpu: "8", memory: 16Gi }
                  limits: *worker
