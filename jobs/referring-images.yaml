# The tables of a paper on referring or reasoning segmentation of images. One JSON file may hold all splits.
out: s3://my-bucket/scores/referring-images
runs:
  - name: refcoco-val
    benchmark: refcoco
    split: val
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcoco.json
  - name: refcoco-testA
    benchmark: refcoco
    split: testA
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcoco.json
  - name: refcoco-testB
    benchmark: refcoco
    split: testB
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcoco.json
  - name: refcoco-plus-val
    benchmark: refcoco+
    split: val
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcoco+.json
  - name: refcoco-plus-testA
    benchmark: refcoco+
    split: testA
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcoco+.json
  - name: refcoco-plus-testB
    benchmark: refcoco+
    split: testB
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcoco+.json
  - name: refcocog-val
    benchmark: refcocog
    split: val
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcocog.json
  - name: refcocog-test
    benchmark: refcocog
    split: test
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/refcocog.json
  - name: grefcoco-val
    benchmark: grefcoco
    split: val
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/grefcoco.json
  - name: grefcoco-testA
    benchmark: grefcoco
    split: testA
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/grefcoco.json
  - name: grefcoco-testB
    benchmark: grefcoco
    split: testB
    truth: s3://my-bucket/truth/refer
    pred: s3://my-bucket/predictions/{model}/grefcoco.json
  - name: reasonseg-val
    benchmark: reasonseg
    split: val
    truth: s3://my-bucket/truth/ReasonSeg
    pred: s3://my-bucket/predictions/{model}/reasonseg-val.zip
  - name: reasonseg-test
    benchmark: reasonseg
    split: test
    truth: s3://my-bucket/truth/ReasonSeg
    pred: s3://my-bucket/predictions/{model}/reasonseg-test.zip
