# FLIR D46. It comes with no camera: give yours in a profile that is `like: flir_ptu`.
interface: flir
command: ptu/cmd
joint_states: joint_states
pan: {name: ptu_pan, lower: -2.775, upper: 2.775}
tilt: {name: ptu_tilt, lower: -0.82, upper: 0.52}
speed: 1.0
failed_reading: -1.0
frame: ptu_base_link
