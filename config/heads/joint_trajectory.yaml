# Any joint_trajectory_controller with just these two joints. Copy it, and put in your own values.
interface: trajectory
command: joint_trajectory_controller/joint_trajectory
pan: {name: pan_joint, lower: -1.0, upper: 1.0}
tilt: {name: tilt_joint, lower: -0.5, upper: 0.5}
speed: 1.0
frame: base_link
