# Interbotix WXXMS turret, with its default one-second moves. It comes with no camera: give
# yours in a profile that is `like: interbotix`.
interface: interbotix
command: wxxms/commands/joint_group
group: turret
joint_states: wxxms/joint_states
pan: {name: pan, lower: -3.14, upper: 3.14}
tilt: {name: tilt, lower: -1.57, upper: 1.57, sign: -1}
speed: 3.14
frame: wxxms/base_link
