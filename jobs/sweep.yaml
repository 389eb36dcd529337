# Every checkpoint of a training run on three benchmarks. {model} matches each checkpoint's folder and names it.
# Run it again when more checkpoints have appeared: only they are counted.
out: s3://my-bucket/scores/sweep
runs:
  - name: davis17
    benchmark: davis17
    truth: s3://my-bucket/truth/DAVIS-2017-trainval-480p.zip
    pred: s3://my-bucket/checkpoints/{model}/davis17.zip
  - name: mosev2
    benchmark: mosev2
    split: train
    videos: s3://my-bucket/lists/mosev2-held-out.txt
    truth: s3://my-bucket/truth/MOSEv2
    pred: s3://my-bucket/checkpoints/{model}/mosev2.zip
  - name: mevis
    benchmark: mevis
    split: valid_u
    truth: s3://my-bucket/truth/MeViS
    pred: s3://my-bucket/checkpoints/{model}/mevis.zip
