# The tables of a paper on video object segmentation. YouTube-VOS and MOSEv2 keep their validation masks on a
# server, so they are scored here on the videos that you held out of training.
out: s3://my-bucket/scores/video-objects
runs:
  - name: davis17
    benchmark: davis17
    split: val
    truth: s3://my-bucket/truth/DAVIS-2017-trainval-480p.zip
    pred: s3://my-bucket/predictions/{model}/davis17.zip
  - name: ytvos
    benchmark: ytvos
    split: train
    truth: s3://my-bucket/truth/YouTube-VOS
    pred: s3://my-bucket/predictions/{model}/ytvos.zip
    videos: s3://my-bucket/lists/ytvos-held-out.txt
  - name: mosev2
    benchmark: mosev2
    split: train
    truth: s3://my-bucket/truth/MOSEv2
    pred: s3://my-bucket/predictions/{model}/mosev2.zip
    videos: s3://my-bucket/lists/mosev2-held-out.txt
  - name: lvos
    benchmark: lvos
    split: valid
    truth: s3://my-bucket/truth/LVOS-v2
    pred: s3://my-bucket/predictions/{model}/lvos.zip
  - name: vost
    benchmark: vost
    split: val
    truth: s3://my-bucket/truth/VOST
    pred: s3://my-bucket/predictions/{model}/vost.zip
  - name: sa-v
    benchmark: vos
    truth: s3://my-bucket/truth/sav_val
    pred: s3://my-bucket/predictions/{model}/sa-v.zip
