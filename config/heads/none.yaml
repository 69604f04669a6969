# A fixed camera. Bearings are given in the image's own frame.
interface: none
