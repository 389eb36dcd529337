from ray_eval.cli import main

main()
