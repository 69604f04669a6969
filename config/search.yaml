# The settings of every node. Launch arguments override them, and docs/settings.md lists them all.
# To keep your own, copy this file and pass it as params_file:=FILE.
/**:
  ros__parameters:
    source: image          # a camera's topic, or an image, folder or video
    detector: yolo11n.pt
    preset: fast
