# The settings of every node. Launch arguments override them, and docs/settings.md lists them all.
# To keep your own, copy this file and pass it as params_file:=FILE.
/**:
  ros__parameters:
    detector: yolo11n.pt
    head: none  # a profile of config/heads, or your own file
