# Any forward position controller whose `joints` are pan, then tilt. Copy it, and put in your own
# values.
interface: forward_position
command: forward_position_controller/commands
pan: {name: pan_joint, lower: -1.0, upper: 1.0}
tilt: {name: tilt_joint, lower: -0.5, upper: 0.5}
speed: 1.0
frame: base_link
